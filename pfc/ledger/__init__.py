"""The ledger's writer and its storage. Start at `ledger`, and then `transaction`.

The lines are in a `file_store`, which `shared` can make the local copy of a table in `postgres`. The `index` caches the
state in SQLite `rows`, and is rebuilt by `reading_ahead` from `threaded_lines`. A `reserve` of disk space is kept for
revocations. Arguments and results are apart from the ledger, in `payloads`.
"""
