"""Account for every message of a training run, as text or as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from spamfilter.api import Outcome, Status
from spamfilter.bayes.verdict import Label
from spamfilter.cli.terminal import printable, warn
from spamfilter.cli.wording import by_class
from spamfilter.mailboxes.rules import Skip
from spamfilter.mailboxes.tree import Ignored

UNREADABLE, NOTHING_ATTACHED = "unreadable", "nothing_attached"
UNLABELLED = {
    Skip.DISCARDED: "in Trash, Drafts or a skipped folder, or marked deleted",
    Skip.JUNK_UNDER_HAM: "in Junk under --ham; name it with --spam",
    Skip.OWN_VERDICT: "in Junk by spamfilter's own verdict",
    Skip.CALLED_SPAM: "called spam by spamfilter, with no sign of a rescue; --ham overrules that",
    Skip.ALLOWED: "called ham by an allow list; --ham overrules that",
    Skip.UNREAD: "unread; learned once read, or with --ham",
    Skip.KEYWORD: "marked as junk outside Junk, or as not junk inside it",
    Skip.DOUBTFUL_FOLDER: "in a folder whose name may mean spam; name it with --spam or --ham",
    Skip.HELD_BACK: "in a folder that is full of spam; name it with --spam or --ham",
    UNREADABLE: "unreadable or not mail, as reported",
}
_REASONS = UNLABELLED | {
    Skip.NOT_MAIL: "calendar entries, contacts and the like, which are not mail",
    Skip.BEFORE_RESTORE: "in Junk since before the import, perhaps by spamfilter's own verdict; "
    "check it, then use --spam FOLDER --rescan",
    Outcome.OUTRANKED: "you gave another label, which stands",
    Outcome.CONFLICT: "found under both labels, and kept as spam",
    Outcome.GTUBE: "the GTUBE test string is never learned",
    NOTHING_ATTACHED: "no message attached; teach it without --attached",
    Ignored.HOUSEKEEPING: "index files and the like, which hold no mail",
    Ignored.VANISHED: "files moved away or deleted during the run",
}


@dataclass
class Tally:
    """Messages by folder and label, by class learned, and by outcome."""

    folders: Counter[tuple[str, str]] = field(default_factory=Counter)
    learned: Counter[Label] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    forgotten: int = 0
    """Inferred ham that the user has since called junk."""
    name_of: Callable[[str], str] = str
    """Spells a folder as people read it."""

    def record(self, tag: tuple[str, Label], outcome: Outcome) -> None:
        """Count the outcome of teaching the message from this source with this label."""
        source, label = tag
        self.outcomes[outcome] += 1
        if outcome in (Outcome.LEARNED, Outcome.RELABELLED):
            self.learned[label] += 1
        elif outcome is Outcome.CONFLICT:
            warn(f"{source} is under both labels, and is kept as spam; remove the wrong copy")

    def show(self, status: Status, *, dry_run: bool, as_json: bool, **more: object) -> None:
        """Print the summary. `more` is added to the JSON."""
        if as_json:
            more |= {"dry_run": dry_run, "messages": status.messages}
            print(json.dumps(self._as_object() | more))
            return
        print(*self._as_lines(dry_run=dry_run), sep="\n")
        if not dry_run:
            print(f"The model holds {by_class(status.messages)}.")
            for text in list(status.advice.values())[:1]:  # `status` has the rest
                print(printable(text))

    def _as_object(self) -> dict[str, object]:
        return {
            "folders": [
                {"folder": folder, "name": self.name_of(folder), "label": label, "messages": count}
                for (folder, label), count in self.folders.items()
            ],
            "learned": {label: self.learned[label] for label in Label},
            "relabelled": self.outcomes[Outcome.RELABELLED],
            "known": self.outcomes[Outcome.KNOWN],
            "forgotten": self.forgotten,
            "skipped": {reason: self.outcomes[reason] for reason in _REASONS},
        }

    def _as_lines(self, *, dry_run: bool) -> Iterator[str]:
        for (folder, label), count in self.folders.items():
            yield f"{label:<7} {count:>7,}  {printable(self.name_of(folder))}"
        relabelled = self.outcomes[Outcome.RELABELLED]
        skipped = {why: self.outcomes[key] for key, why in _REASONS.items() if self.outcomes[key]}
        yield (
            f"{'Would learn' if dry_run else 'Learned'} {by_class(self.learned)}"
            f"{f' ({relabelled:,} relabelled)' if relabelled else ''}; "
            f"{self.outcomes[Outcome.KNOWN]:,} already known; {sum(skipped.values()):,} skipped."
        )
        for why, count in skipped.items():
            yield f"  {count:,} skipped: {why}"
        if self.forgotten:
            yield (
                f"{'Would forget' if dry_run else 'Forgot'} {self.forgotten:,} learned as ham, "
                "and since moved to Junk or marked as junk."
            )
