"""The wire format as frozen models. They validate; hashes and signatures use the data as received."""
