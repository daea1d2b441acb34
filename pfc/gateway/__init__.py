"""Decide, record, and only then call.

A `Call` becomes a `Request` (in `request`), which an `admitter` has judged, signed and appended (in `decisions`). The
result is an `Admission`. `gate` has the two halves of a call, and `gateway` runs a tool between them.
"""
