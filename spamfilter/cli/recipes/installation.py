"""How this copy of spamfilter is run, and how it was installed."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

_LIBRARY_OF_EXTRA = {"postgres": "psycopg", "report": "matplotlib"}


def program() -> list[str]:
    """Return the command that runs this copy."""
    if os.path.basename(sys.argv[0]) == "spamfilter":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-m", "spamfilter"]


def reinstall_command() -> str:
    """Return the command that puts the working folder's version in its place, with its extras."""
    extras = ",".join(name for name, library in _LIBRARY_OF_EXTRA.items() if find_spec(library))
    source = shlex.quote(f".[{extras}]" if extras else ".")
    prefix, python = Path(sys.prefix), shlex.quote(sys.executable)
    if (prefix / "pipx_metadata.json").exists():
        folders = _folders("PIPX_HOME", prefix.parents[1], "PIPX_BIN_DIR")
        return f"{folders} pipx install --force {source}"
    if (prefix / "uv-receipt.toml").exists():
        folders = _folders("UV_TOOL_DIR", prefix.parent, "UV_TOOL_BIN_DIR")
        return f"{folders} uv tool install --reinstall {source}"
    if find_spec("pip") is None:
        return f"uv pip install --python {python} --reinstall-package spamfilter {source}"
    return f"{python} -m pip install {source}"


def _folders(home_variable: str, home: Path, links_variable: str) -> str:
    """Name an installer's folders, which for a daemon are seldom its defaults."""
    named = {home_variable: home}
    if (command := Path(program()[0])).is_symlink() and not command.is_relative_to(sys.prefix):
        named[links_variable] = command.parent
    return " ".join(f"{name}={shlex.quote(str(folder))}" for name, folder in named.items())
