"""The approvers' page: answering requests from another device, and every use of a passkey.

`app.approvers_app` is the ASGI app, and `remote` is its client for an SSH key. The server holds no person's key, so
it can show requests and record consents, but it cannot approve.
"""
