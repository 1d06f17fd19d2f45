"""The commands for IMAP accounts."""

import typer

app = typer.Typer()
