"""The commands' arguments and help. Each command's work is in the `cli` module of its name."""
