"""The protocol as pure functions: no clock, no randomness, no files."""
