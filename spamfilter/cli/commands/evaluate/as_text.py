"""A summary as the lines that a terminal shows."""

from collections.abc import Iterator

from spamfilter.cli.commands.evaluate.summary import Summary


def as_lines(summary: Summary) -> Iterator[str]:
    """Indent each section, and align its table's numbers to the right."""
    yield from summary.introduction
    for title, lines, rows, text_columns in summary.sections:
        yield f"\n{title}"
        yield from (f"  {line}" for line in lines)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                cell.rjust(width) if 0 < place < len(row) - text_columns else cell.ljust(width)
                for place, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            yield f"  {'  '.join(cells)}".rstrip()
