"""Pure functions on the bytes of one message: its header, its identity and what it shows."""
