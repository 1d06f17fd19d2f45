"""Redraw the README's picture of `explain`, from the command's real output.

    python3 scripts/run.py python scripts/draw_explain.py

Run it after any change to the starter model or to what `explain` prints.
"""

import os
import shlex
import subprocess
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.text import Text

PROJECT = Path(__file__).resolve().parent.parent
PICTURE = PROJECT / "docs/explain.svg"
COMMAND = "spamfilter explain data/spam/pharmacy.eml --clues 5"

# Rich's own template fetches a font.
_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="720"
  font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="{char_height}">
<style>{styles}</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{matrix}</g>
</svg>
"""


def output_in_colour() -> str:
    """Run the command as a new user would: with no settings, and so on the starter model."""
    with TemporaryDirectory() as home:
        terminal = {"HOME": home, "FORCE_COLOR": "1", "TERM": "xterm", "LANG": "C.UTF-8"}
        return subprocess.check_output(
            shlex.split(COMMAND),
            cwd=PROJECT,
            env=terminal | {"PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
        )


def main() -> None:
    """Write the picture."""
    screen = Text.from_ansi(f"$ {COMMAND}\n{output_in_colour().rstrip()}")
    console = Console(file=StringIO(), record=True, width=max(map(len, screen.split())))
    console.print(screen)
    console.save_svg(str(PICTURE), title="", code_format=_TEMPLATE, unique_id="t")


if __name__ == "__main__":
    main()
