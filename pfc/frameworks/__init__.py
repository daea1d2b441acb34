"""Guards for agent frameworks: one module each, which alone imports its framework. `tools` has what they share."""
