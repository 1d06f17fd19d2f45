"""The commands for mail servers."""

import typer

app = typer.Typer()
