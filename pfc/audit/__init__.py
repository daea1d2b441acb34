"""The audit of files: split a ledger, read the shards in parallel, and hand their entries to the verifier in order.

Nothing here is a rule. Workers and the quick reader only do early what the verifier would do itself, so a verdict
is the same for any number of workers. The writers' index is never read. Start at `files.py`.
"""
