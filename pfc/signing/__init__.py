"""Private keys, and the signed entries that register, replace and revoke them."""
