"""Learning a grant from real use: `pfc suggest` and `pfc simulate`.

`past` reads what was called under a name. `suggesting` drafts a grant file from that, with the constraints that
`bounds` finds, and `simulating` puts the calls to a grant file. None of it signs anything in the home, or calls a tool.
"""
