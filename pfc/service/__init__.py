"""`pfc serve`: every upstream on one port, with the approvers' page, health checks and metrics. Needs pfc[http]."""
