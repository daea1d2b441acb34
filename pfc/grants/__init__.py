"""What a grant says, and issuing, naming and revoking grants."""
