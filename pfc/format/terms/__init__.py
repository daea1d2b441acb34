"""The terms of a grant beyond its tools, and what each means: constraints, budgets, approvals and a holder key."""
