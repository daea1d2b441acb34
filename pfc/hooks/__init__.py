"""Guarding a coding agent's own tools, through the hooks that its client runs before and after each call.

`install` puts the `courier` into the client's settings. It carries each event to the `resident` process, whose `guard`
admits and completes the call. `dialects` has all that differs between clients, and `vocabulary` what they share.
"""
