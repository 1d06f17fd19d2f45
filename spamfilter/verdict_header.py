"""The header lines that carry a verdict, the same from the pipe hook and from the daemon."""

from spamfilter.bayes.verdict import Result, Verdict
from spamfilter.mail.annotations import DECIDED_BY, FLAG_FIELD, VERDICT_FIELD

ERROR = "error"
"""Stands for the verdict where a fault left no result."""


def verdict_text(result: Result | None) -> str:
    """Write the verdict field's value."""
    if result is None:
        return ERROR
    text = f"{result.verdict}; probability={result.probability:.3f}; log-odds={result.log_odds:.2f}"
    return f"{text}; {DECIDED_BY}{result.decided_by}" if result.decided_by else text


def verdict_lines(result: Result | None, *, with_flag: bool) -> list[str]:
    """Write a result as header lines."""
    lines = [f"{VERDICT_FIELD}: {verdict_text(result)}"]
    if with_flag and result and result.verdict is Verdict.SPAM:
        lines.append(f"{FLAG_FIELD}: YES")
    return lines


def verdict_fields(*, with_flag: bool) -> tuple[str, ...]:
    """Name the fields that those lines can hold. Any incoming copy is forged."""
    return (VERDICT_FIELD, FLAG_FIELD) if with_flag else (VERDICT_FIELD,)
