"""Every rule, written once. Issuance, the live check and the audit all run these tables."""
