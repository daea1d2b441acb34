"""Grants: what they say, and making, naming, listing and revoking them.

`granting` does what `pfc grant` and `pfc delegate` do. It reads a `spec`, whose terms `terms_text` parses and
whose tools `patterns` expands, and signs through `issuing`, or through `private` under a private policy.
`offers` asks the servers, `fitting` holds the terms against their schemas, and `definitions` keeps what they listed.
`renewing` replaces a grant by one with the same terms, or with `changes` to them.
`standing` says where each token stands, `health` whether it works,
`names` keeps their names, and `revoking` ends them.
"""
