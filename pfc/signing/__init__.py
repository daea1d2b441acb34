"""Private keys, their files and rotation, and the signed entries that say whose they are."""
