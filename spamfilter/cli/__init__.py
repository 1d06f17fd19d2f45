"""The command line: settings, commands and terminal output."""
