"""A model on disk: the ledger, which is the truth, and the scoring table derived from it."""
