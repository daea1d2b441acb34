"""The MCP gateway: a JSON-RPC relay that asks the connector gateway before anything takes effect.

A request comes in by `stdio` or `http.app`, and `relay` routes it. `mediator` has the `calls` in it admitted, and
`upstream` or `http.client` takes it to the server. On the way back `outcomes` signs the result, and `answers` adds
the receipt. `start` and `serve` put these together.

Importing this package loads nothing, so that a server can be started before the heavy modules.
"""
