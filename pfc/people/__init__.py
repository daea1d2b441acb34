"""People: enrolling their credentials, requiring a person, their answers to requests, and signing by SSH key.

The formats are in `pfc.format.consents`, the rules in `pfc.verify.rules.people`, and the protocol of whatever
signs for a person in `pfc.signing.consents`.
"""
