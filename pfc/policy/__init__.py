"""Private policies: the policy file, its secrets, approvals and openings. See docs/private-policies.md."""
