"""Scripted histories, honest and not, for the demo, the fixtures and the tests."""
