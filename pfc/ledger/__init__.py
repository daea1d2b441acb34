"""The ledger's writer and its storage. Start at `ledger`, and then `transaction`.

The lines are in a `file_store`, which `shared` can make the local copy of a table in `postgres`. The `index` caches the
state in SQLite `rows`. Arguments and results are apart from the ledger, in `payloads`.
"""
