"""The wire format: each stored document as a model, beside the reader that turns it into facts. Pure."""
