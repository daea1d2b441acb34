"""Fuzzing of the parsers that we wrote: `make fuzz`, or `python -m tests.fuzz --help`."""
