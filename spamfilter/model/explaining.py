"""Explain a verdict, with all that the model knows about the message's past and its recipients.

`bayes.explanation` does the arithmetic, and `bayes.summary` writes the opening sentence.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spamfilter.bayes import explanation
from spamfilter.bayes.explanation import Delivery, Explanation, Step
from spamfilter.bayes.summary import summarise
from spamfilter.bayes.verdict import Cutoffs, Label, Result, Rule
from spamfilter.features.tokenizer import read
from spamfilter.mail import header
from spamfilter.mail.annotations import DECIDED_BY, VERDICT_FIELD
from spamfilter.mail.contacts import recipients_of
from spamfilter.mail.identity import identify
from spamfilter.mailboxes.marks import verdict_of
from spamfilter.model import roster
from spamfilter.model.judge import Judge
from spamfilter.model.rulings import rulings, void_allow
from spamfilter.store.folder import Folder
from spamfilter.store.records import SITE
from spamfilter.verdict_header import ERROR

MAX_COMPARED_USERS = 5
"""So many recipients are asked for their verdict."""

_ROUNDING = 1e-9
_verdict_fields = header.field_finder((VERDICT_FIELD,))
_FIGURES = re.compile(rb";\s*probability=(0\.\d{1,9}|1\.0{1,9});\s*log-odds=(-?\d{1,9}\.\d{1,9})")


class Explainer(NamedTuple):
    """Explains verdicts as the site or one user gets them."""

    folder: Folder
    user: bytes
    list_owners: Sequence[bytes]
    """Those whose allow and block lists count, in the order of rank."""
    judge: Judge
    cutoffs: Cutoffs
    classify_for: Callable[[str, bytes], Result] | None
    """Gives a message's result for a user, or for the site. None if the method has no users."""

    def explain(self, raw: bytes, clue_count: int) -> Explanation:
        """Explain the verdict on a message, with at most this many clues."""
        [reading] = read([raw])
        features = reading.features
        terms = self.judge.scorer.breakdown(features)
        judgement = self.judge.judge(reading, raw, self.cutoffs)
        [ruling] = rulings([raw], self.folder, self.list_owners)
        if ruling:
            judgement = judgement.ruled(ruling.log_odds, ruling.reason)
        result, rule = ruling or self.cutoffs.decide(judgement.log_odds), judgement.rule
        steps = [
            Step(reason, evidence)
            for reason, evidence in (terms.others | judgement.reasons).items()
            if abs(evidence) > _ROUNDING or reason == rule
        ]
        account = explanation.explain(raw, features, terms, steps, result, clue_count)
        account = replace(account, taught=self._label_of(raw), delivered=_delivery_of(raw))
        summary = summarise(account, rule, self.cutoffs)
        notes = [
            *(() if ruling else self._on_void_allow(raw)),
            *_on_teaching(account.taught, summary),
            *(() if rule else _on_youth(account, terms.starter_share)),
            *self._on_other_verdicts(raw, account),
        ]
        return replace(account, summary=summary, notes=notes)

    def _label_of(self, raw: bytes) -> Label | None:
        identity = identify(raw)
        found = (self.folder.find_all(user, [identity]) for user in (self.user, SITE))
        return next((rows[identity].entry.label for rows in found if rows), None)

    def _on_void_allow(self, raw: bytes) -> Iterator[str]:
        if allow := void_allow(raw, self.folder, self.list_owners):
            yield (
                f"Although {allow.reason}, that does not count: "
                "it failed DMARC, or its From field is unclear."
            )

    def _on_other_verdicts(self, raw: bytes, account: Explanation) -> Iterator[str]:
        """Say where the verdict at delivery, or that for a recipient, differs, and why it may."""
        today = account.result.verdict
        then = account.delivered or Delivery(today)
        if then.verdict == ERROR:
            yield "Its header says that the filter failed at delivery; the log has the cause."
        elif then.verdict != today:
            rule = f" ({then.decided_by})" if then.decided_by else ""
            yield f"Its header says that it was called {then.verdict} at delivery{rule}."
        others = self._other_users()
        results = self._results_of_others(raw, others)
        for name, result in results.items():
            if result.verdict != today:
                yield f"By {_source(name, result)}, it is {result.verdict}."
        if then.verdict in (today, ERROR):
            return
        if any(result.verdict == then.verdict for result in results.values()):
            yield "That may be the reason for the verdict at delivery."
        elif others:
            yield (
                f"Another user's {'list' if then.decided_by else 'layer'} may be the reason, so "
                "explain it as the user who got it. Otherwise the model or a setting has changed."
            )
        else:
            yield "The model or a setting has changed since."

    def _other_users(self) -> set[str]:
        users = roster.users(self.folder) if self.classify_for else []
        return {user.name for user in users} - {self.user.decode(errors="surrogatepass")}

    def _results_of_others(self, raw: bytes, others: set[str]) -> dict[str, Result]:
        """Ask the site, unless that is us, and the users under a recipient's address or login."""
        if not self.classify_for:
            return {}
        addresses = [address.decode(errors="replace") for address in recipients_of(raw)]
        logins = [address.rpartition("@")[0] for address in addresses]
        recipients = [name for name in dict.fromkeys(addresses + logins) if name in others]
        names = [""] * (self.user != SITE) + recipients[:MAX_COMPARED_USERS]
        return {name: self.classify_for(name, raw) for name in names}


def _source(user: str, result: Result) -> str:
    kind = "lists" if result.decided_by else "layer" if user else "model"
    return f"the {kind} of its recipient {user}" if user else f"the site's {kind} alone"


def _delivery_of(raw: bytes) -> Delivery | None:
    """Read our own verdict from a message's header, with its figures if it has them."""
    value = next((value for _, value in _verdict_fields(header.split(raw)[0])), b"")
    if (verdict := verdict_of(raw)) is None:
        return Delivery(ERROR) if value.strip() == ERROR.encode() else None
    rule = next((rule for rule in Rule if f"{DECIDED_BY}{rule}".encode() in value), None)
    if figures := _FIGURES.search(value):
        return Delivery(verdict, float(figures[1]), float(figures[2]), rule)
    return Delivery(verdict, decided_by=rule)


def _on_teaching(label: Label | None, summary: str) -> Iterator[str]:
    if label and f"taught as {label}" not in summary:
        yield f"It was taught as {label}, but that did not settle its verdict."


def _on_youth(account: Explanation, starter_share: float) -> Iterator[str]:
    if starter_share:
        part = "All" if starter_share == 1 else f"{starter_share:.0%}"
        yield f"{part} of the score is from the starter model, which fades as you teach."
    elif not account.groups:
        yield "The model knows nothing in it; teach it both ham and spam."
