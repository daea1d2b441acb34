"""The gateway's own OAuth sign-ins to its upstreams: one account for each connector, whoever calls."""
