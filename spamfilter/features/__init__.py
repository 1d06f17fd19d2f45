"""Pure: a message's bytes in, the sorted set of its 32-bit feature hashes out."""
