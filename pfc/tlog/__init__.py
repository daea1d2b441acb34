"""Transparency-log formats: RFC 6962 Merkle proofs and C2SP notes, checkpoints and cosignatures.

Everything here is pure and knows nothing of grants, calls or ledgers.
"""
