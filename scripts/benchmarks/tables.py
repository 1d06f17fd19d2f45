"""Print figures as the docs hold them."""

from collections.abc import Sequence


def print_table(head: Sequence[str], *rows: Sequence[object]) -> None:
    """Print one Markdown table."""
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
