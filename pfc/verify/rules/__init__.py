"""Every rule, written once. Issuance, the live check, the audit and a bundle all run these tables."""
