"""`pfc setup`: from nothing to a guarded client, by way of the same grants, wrapping and hooks as a user would make."""
