"""Private keys, and what their holders sign: grants, registrations, revocations and approvals."""
