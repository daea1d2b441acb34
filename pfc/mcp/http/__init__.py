"""Streamable HTTP on either side of the relay. Needs the `http` extra.

The SDK's transports are not used: they accept repeated keys and cannot carry a lone surrogate.
"""
