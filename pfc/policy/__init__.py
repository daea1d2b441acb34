"""Private policies, whose rules the ledger commits to and never shows. See docs/private-policies.md.

The owner writes `rules`, keeps their secret in the `store`, and signs one of the `grants`. The gateway's `admitter`
has `proving` make each call's proof, with one of the `approvals` where a rule needs it. A caller checks its own call
with `client`. An auditor gets an opening from `disclosure`, and a `verdict` on it.
"""
