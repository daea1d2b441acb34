"""`pfc erase`: taking the arguments and results of some calls out of a home, on the record.

`choosing` finds what goes, `recording` signs that into the ledger, and only then does `sweeping` remove it. So the
ledger alone says what is left to remove, to a home that crashed half way and to the homes of other hosts alike.
`remains` finds where a text stays all the same, and `erasure` takes these steps in order.
"""
