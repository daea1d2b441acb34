"""The zero-knowledge proof that a request obeys a committed policy. See docs/private-proof.md.

Pure: no clock, files or randomness of its own, and no knowledge of ledgers.
"""
