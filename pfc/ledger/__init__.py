"""Storage: the ledger file, its rebuildable index, and the private payload file."""
