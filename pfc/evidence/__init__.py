"""Evidence that outlives the operator's goodwill: checkpoints, witness times and one-call bundles."""
