"""A verdict as one self-contained page, for people who would rather look than read JSON."""
