"""Decide, record, and only then call."""
