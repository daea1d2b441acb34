"""The source of fixtures/conformance: a builder of ledgers, the cases, and the tests that run them."""
