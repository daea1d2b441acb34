"""What pfc knows of each MCP client: its configuration, and wrapping and checking its servers."""
