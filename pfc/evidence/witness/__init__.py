"""The C2SP witness protocol: a server that cosigns checkpoints, and its client."""
