"""Telling approvers that a call waits, and where they can answer."""
