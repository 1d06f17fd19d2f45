"""Train on an IMAP account and watch it. `address`, `folders` and `decisions` are pure."""
