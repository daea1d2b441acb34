"""The audit: split a ledger, read the shards in parallel, replay them in order, and report."""
