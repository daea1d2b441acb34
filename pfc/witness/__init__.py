"""Both ends of the witness protocol (c2sp.org/tlog-witness)."""
