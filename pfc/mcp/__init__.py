"""The MCP gateway: a JSON-RPC relay that asks the connector gateway before anything takes effect.

Importing this package loads nothing, so that an upstream server can be started before the heavy modules.
"""
