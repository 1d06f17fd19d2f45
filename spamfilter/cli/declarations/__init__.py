"""The commands' arguments and help. Each ends in one call to the module that does its work."""
