"""Say what is off with a model, and what to do about it."""

import shlex
from collections.abc import Iterator, Mapping

from spamfilter.bayes import tuning
from spamfilter.bayes.verdict import Label
from spamfilter.store.records import State

STALE_DAYS = 90
"""A model that has had no lesson for this long is behind the spam that arrives."""
LOPSIDED_RATIO = 10
"""A class that is not yet half known is scarce if the other has this many times its messages."""
FULL_SHARE, FULL_SHARE_AFTER_PRUNING = 0.95, 0.7
"""Of the room. Pruning leaves a little free, and a cap that was raised since leaves much."""

Advice = Iterator[tuple[str, str]]
"""A name for each thing that is off, and sentences with its remedy."""


def on_training(*, is_unfinished: bool) -> Advice:
    """Warn if a training run was stopped before its end."""
    if is_unfinished:
        yield "unfinished", "A training run is unfinished; run it again."


def on_classes(site: State, own: State, user: str) -> Advice:
    """Name each class of which more should be taught. `own` is the user's state, or the site's."""
    layer = own.messages if user else dict.fromkeys(Label, 0)
    counted = {label: site.messages[label] + layer[label] for label in Label}
    train = f"spamfilter train --user {shlex.quote(user)}" if user else "spamfilter train"
    needed = tuning.TRUSTED_MESSAGES
    if not any(counted.values()):
        remedy = f"Teach {needed} ham and {needed} spam or more, as with: {train} ~/Maildir"
        yield "untrained", f"Nothing has been taught. {remedy}"
        return
    for label in Label:
        if counted[label] < needed:
            problem = f"Learned mail takes over at {needed} {label}, and has {counted[label]}"
        elif any(layer.values()) and layer[label] < needed:
            problem = (
                f"Until your layer has {needed} {label}, it calls mail spam only if that is like "
                f"your reports; it has {layer[label]}"
            )
        elif _is_scarce(label, counted):
            problem = f"With only {counted[label]} {label}, many verdicts are unsure"
        else:
            continue
        yield f"too_little_{label}", f"{problem}. Teach more: {train} --{label} PATH"


def on_age(idle_seconds: float) -> Advice:
    """Warn if the last lesson was long ago."""
    if (days := int(idle_seconds // 86_400)) >= STALE_DAYS:
        remedy = "Teach it recent mail, best with a nightly 'spamfilter train' or 'imap watch'."
        yield (
            "stale",
            f"There has been no lesson for {days // 30} months, and spam changes. {remedy}",
        )


def on_room(site: State, room_bytes: int, layer: State | None) -> Advice:
    """Warn if the site's model, or a user's layer, drops mail to stay within its room."""
    if _is_full(site, room_bytes):
        larger = min(2 * site.max_megabytes, tuning.MAX_MAX_MEGABYTES)
        remedy = f"To keep more, add --max-size {larger} to the next 'spamfilter train'."
        yield "full", f"The model is full, so new lessons push out the easiest old ones. {remedy}"
    if layer and _is_full(layer, tuning.LAYER_BYTES):
        remedy = "Teach whole folders to the site's model, without --user, and only mistakes here."
        problem = "Your layer is full, so new lessons push out the easiest old ones."
        yield "layer_full", f"{problem} {remedy}"


def _is_scarce(label: Label, messages: Mapping[Label, int]) -> bool:
    plenty = max(messages.values())
    return messages[label] < min(plenty / LOPSIDED_RATIO, tuning.HALF_KNOWN_MESSAGES)


def _is_full(state: State, room_bytes: int) -> bool:
    share = FULL_SHARE_AFTER_PRUNING if any(state.pruned.values()) else FULL_SHARE
    return state.stored_bytes >= share * room_bytes
