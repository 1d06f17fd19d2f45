"""The command that measures accuracy."""

import typer

app = typer.Typer()
