"""Run a command in the project's own environment, setting that up first if need be.

    python3 scripts/run.py spamfilter --help
    python3 scripts/run.py pytest

Needs only Python. Installs the locked dependencies and this checkout into `.venv`.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ENVIRONMENT = PROJECT / ".venv"
LOCK = PROJECT / "requirements.lock"
OLDEST_PYTHON = (3, 11)


def set_up() -> None:
    """Build the environment, unless it was built here from the same lock and project files."""
    inputs = bytes(PROJECT) + LOCK.read_bytes() + (PROJECT / "pyproject.toml").read_bytes()
    wanted = hashlib.sha256(inputs).hexdigest()
    stamp = ENVIRONMENT / "built-from"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("spamfilter needs Python 3.11 or later; run this script with one")
    print(f"Setting up {ENVIRONMENT} ...", file=sys.stderr)
    venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
    install = [str(ENVIRONMENT / "bin" / "python"), "-m", "pip", "install", "--quiet"]
    for arguments in (["-r", LOCK], ["--no-deps", "--no-build-isolation", "-e", PROJECT]):
        step = subprocess.run(
            [*install, *arguments], stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False
        )
        if step.returncode:
            sys.exit("pip failed; see its message above, then run this again")
    stamp.write_text(wanted)


def main() -> None:
    """Set up, then become the command."""
    command = sys.argv[1:]
    if not command:
        sys.exit(__doc__)
    set_up()
    os.environ["PATH"] = f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
