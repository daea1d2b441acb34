"""What a ledger holds of a private policy, and the rules that check it from public data."""
