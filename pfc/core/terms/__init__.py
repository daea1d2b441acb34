"""The terms of a grant beyond its tools: argument constraints, budgets, approvals and a holder key."""
