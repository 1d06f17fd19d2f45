"""`Filter`: the one way to classify, learn and forget, for every command and for other programs."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, BinaryIO, Self, TypeVar

from spamfilter.bayes.method import WEIGHTED, Method
from spamfilter.bayes.tuning import (
    MAX_MAX_MEGABYTES,
    MAX_PROMOTE_AFTER,
    MIN_MAX_MEGABYTES,
    MIN_PROMOTE_AFTER,
)
from spamfilter.bayes.verdict import Cutoffs, Label, Result, Ruling
from spamfilter.errors import SettingsError
from spamfilter.features.tokenizer import read
from spamfilter.model import roster
from spamfilter.model.judge import Doubt, Judge
from spamfilter.model.lessons import Lesson, Outcome
from spamfilter.model.roster import User
from spamfilter.model.rulings import rulings
from spamfilter.model.site import SiteModel
from spamfilter.model.status import Status, status
from spamfilter.parallel import in_batches, map_messages
from spamfilter.store.folder import Folder
from spamfilter.store.records import SITE

if TYPE_CHECKING:
    from spamfilter.bayes.explanation import Explanation
    from spamfilter.model.review import Review
    from spamfilter.model.textbook import TextbookCache
    from spamfilter.model.users import UserModel

__all__ = ["Filter", "Lesson", "Outcome", "Status", "User", "checked_entry"]

Tag = TypeVar("Tag")

CLUES = 15
"""Of an explanation, by default."""


class Filter:
    """A spam filter on the model at `location`: a folder that learning creates, or a URL.

    A `postgresql://` model is shared between hosts, each with a copy in a folder under `copies`.

    Any number of processes may share a model, and threads may share a `Filter`.

    >>> with Filter(folder, starter=False) as model:
    ...     outcome = model.learn(b"Subject: prize\\n\\nClaim it now.", "spam")
    ...     model.classify(b"Subject: prize\\n\\nClaim it now.").verdict == "spam"
    True
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        starter: bool = True,
        cutoffs: Cutoffs | None = None,
        method: Method | None = None,
        max_megabytes: int | None = None,
        promote_after: int | None = None,
        copies: str | os.PathLike[str] = "~/.local/share/spamfilter-copies",
    ) -> None:
        if (
            max_megabytes is not None
            and not MIN_MAX_MEGABYTES <= max_megabytes <= MAX_MAX_MEGABYTES
        ):
            raise SettingsError(
                f"the model's cap is {max_megabytes} MB; "
                f"choose one from {MIN_MAX_MEGABYTES} to {MAX_MAX_MEGABYTES:,}"
            )
        if promote_after and not MIN_PROMOTE_AFTER <= promote_after <= MAX_PROMOTE_AFTER:
            raise SettingsError(
                f"promote_after is {promote_after}, and one user alone must not teach the site; "
                f"choose from {MIN_PROMOTE_AFTER} to {MAX_PROMOTE_AFTER:,}, or 0 for never"
            )
        self._promote_after = promote_after
        self._folder = _open_folder(os.fspath(location), copies)
        self._site = SiteModel(self._folder, starter=starter, max_megabytes=max_megabytes)
        self._model: SiteModel | UserModel = self._site
        self._list_owners = [SITE]
        self._cutoffs = cutoffs or Cutoffs()
        self._method = method or Method()
        self._textbook: TextbookCache | None = None
        if self._method.name != WEIGHTED:
            from spamfilter.model import textbook  # noqa: PLC0415 - most hooks need none

            self._textbook = textbook.TextbookCache(self._folder, self._method)
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the model's files. Everything learned is on disk already."""
        with self._lock:
            self._folder.close()

    def exists(self) -> bool:
        """Tell whether learning has created the model. It is quicker than `status`."""
        with self._lock:
            return self._folder.exists()

    def status(self) -> Status:
        """Tell what the model holds."""
        with self._lock:
            return status(self._folder, self._model.user)

    def verify(self) -> None:
        """Read the whole model, and raise `ModelError` unless its counts equal its ledger."""
        from spamfilter.store.verification import verify  # noqa: PLC0415 - hooks need not load it

        with self._lock:
            verify(self._folder)

    def sync(self) -> None:
        """Fetch what other hosts have taught a shared model. Changing it does so too."""
        with self._lock:
            self._folder.sync()

    def export_to(self, file: BinaryIO) -> None:
        """Write a portable backup of the whole model, or of this host's copy of a shared one."""
        from spamfilter.store import backup  # noqa: PLC0415 - hooks need not load it

        with self._lock:
            backup.export(self._folder, file)

    def import_from(self, file: BinaryIO, *, replace: bool = False) -> None:
        """Restore a backup into an empty model, or with `replace` into any. Durable on return."""
        from spamfilter.store import backup  # noqa: PLC0415

        with self._lock:
            backup.restore(self._folder, file, replace=replace)

    def for_user(self, name: str, *, lists_of: Sequence[str] = ()) -> Self:
        """Return this filter as one user sees and teaches it. The empty name is the site's.

        Letter case does not count. Both filters share their files, and closing one closes both.
        `lists_of` are more of this user's names, whose lists count too and outrank this name's.
        """
        view = copy(self)
        view._model = self._site
        view._list_owners = list(dict.fromkeys(map(_user_key, (*lists_of, name, ""))))
        if user := _user_key(name):
            from spamfilter.model import users  # noqa: PLC0415 - most hooks need none

            view._model = users.UserModel(self._site, user)
        return view

    def users(self) -> list[User]:
        """Describe each user who has a layer or a list."""
        with self._lock:
            return roster.users(self._folder)

    def has_user(self, name: str) -> bool:
        """Tell whether this user has a layer or a list."""
        with self._lock:
            return roster.exists(self._folder, _user_key(name))

    def remove_user(self, name: str) -> bool:
        """Erase a user's layer, lists and votes, and tell whether there were any. It is durable."""
        with self._lock, self._promoting(erase=True):
            return roster.remove(self._folder, _user_key(name))

    def classify(self, raw: bytes | str) -> Result:
        """Give the verdict on a message, or on bare text."""
        [(_, result)] = self.classify_many([(None, _as_bytes(raw))])
        return result

    def classify_many(
        self, messages: Iterable[tuple[Tag, bytes]], *, jobs: int = 1
    ) -> Iterator[tuple[Tag, Result]]:
        """Classify (tag, message) pairs in order, in `jobs` processes, and yield (tag, result)."""
        with self._lock:
            judge = self._judge()

        def score(raws: Sequence[bytes]) -> list[float | Doubt]:
            return judge.examine(read(raws), raws, self._cutoffs)

        for (tag, ruling), answer in map_messages(score, self._with_rulings(messages), jobs):
            if ruling:
                yield tag, ruling
                continue
            if isinstance(answer, Doubt):  # a forked worker cannot use the ledger's connection
                with self._lock:
                    log_odds = judge.settle(answer, self._cutoffs).log_odds
            else:
                log_odds = answer
            yield tag, self._cutoffs.decide(log_odds)

    def explain(self, raw: bytes | str, clues: int = CLUES) -> "Explanation":
        """Give the verdict with its reason in a sentence, and the terms that add up to it."""
        from spamfilter.model.explaining import Explainer  # noqa: PLC0415 - SciPy is slow to load

        def classify_for(name: str, raw: bytes) -> Result:
            return self.for_user(name).classify(raw)

        with self._lock:
            for_others = None if self._textbook else classify_for
            explainer = Explainer(
                self._folder,
                self._model.user,
                self._list_owners,
                self._judge(),
                self._cutoffs,
                for_others,
            )
            return explainer.explain(_as_bytes(raw), clues)

    def learn(self, raw: bytes | str, label: str) -> Outcome:
        """Learn a message as ham or spam, replacing any earlier label. Durable on return."""
        outcomes: list[Outcome] = []
        lesson = Lesson(_as_bytes(raw), label)
        self.learn_many([(None, lesson)], lambda _, outcome: outcomes.append(outcome))
        return outcomes[0]

    def learn_many(
        self,
        lessons: Iterable[tuple[Tag, Lesson]],
        report: Callable[[Tag, Outcome], object] = lambda _tag, _outcome: None,
        *,
        jobs: int = 1,
        dry_run: bool = False,
    ) -> None:
        """Learn (tag, lesson) pairs, and `report` each one's outcome. Durable on return."""
        from spamfilter.model import learning  # noqa: PLC0415 - hooks need not load it

        with self._lock:
            self._folder.sync()
            changes = learning.Triage(self._model, self.classify, report).changes(lessons)
            if dry_run:
                deque(changes, maxlen=0)
            else:
                if self._model.user:
                    self._site.store_cap()
                with self._promoting(erase=False):
                    learning.commit(self._model, changes, jobs)

    def forget(self, raw: bytes | str) -> bool:
        """Erase what a message taught, and tell whether it had been learned. Durable on return."""
        return self.forget_many([_as_bytes(raw)]) == 1

    def forget_many(self, raws: Iterable[bytes]) -> int:
        """Forget messages in one transaction, and count those that had been learned."""
        from spamfilter.model import learning  # noqa: PLC0415

        with self._lock, self._promoting(erase=True):
            return learning.forget(self._model, raws)

    def allow(self, entries: Iterable[str], *, remove: bool = False) -> int:
        """Have mail from these addresses and `@domain`s called ham. Count the entries that changed.

        With `remove`, take them off the list. A bad one changes nothing. Durable on return.
        """
        return self._change_list(Label.HAM, entries, remove=remove)

    def block(self, entries: Iterable[str], *, remove: bool = False) -> int:
        """Have mail from these addresses and `@domain`s called spam. Otherwise like `allow`."""
        return self._change_list(Label.SPAM, entries, remove=remove)

    def allowed(self) -> list[str]:
        """Return the allow list of this user alone, or of the site."""
        return self._list(Label.HAM)

    def blocked(self) -> list[str]:
        """Return the block list of this user alone, or of the site."""
        return self._list(Label.SPAM)

    @contextmanager
    def _promoting(self, *, erase: bool) -> Iterator[None]:
        """Have the site's model follow the votes that the block casts or takes back."""
        from spamfilter.model import promotion  # noqa: PLC0415 - hooks need not load it

        if not erase or self._folder.exists():  # only learning creates a model
            promotion.store_setting(self._folder, self._promote_after)
        yield
        promotion.settle(self._site, erase=erase)

    def _list(self, label: Label) -> list[str]:
        from spamfilter.model import senders  # noqa: PLC0415 - hooks need not load it

        with self._lock:
            return senders.listed(self._folder, self._model.user, label)

    def _change_list(self, label: Label, entries: Iterable[str], *, remove: bool) -> int:
        from spamfilter.model import senders  # noqa: PLC0415

        with self._lock:
            return senders.change(self._folder, self._model.user, label, entries, remove=remove)

    def _with_rulings(
        self, messages: Iterable[tuple[Tag, bytes]]
    ) -> Iterator[tuple[tuple[Tag, Ruling | None], bytes]]:
        """Add its ruling to each message's tag, here, as a forked worker cannot read the lists."""
        for tags, raws in in_batches(messages):
            with self._lock:
                found = self._rulings(raws)
            yield from zip(zip(tags, found, strict=True), raws, strict=True)

    def _rulings(self, raws: Sequence[bytes]) -> list[Ruling | None]:
        """Apply the rules. Call `_judge` first, which finds out whether there are any lists."""
        has_senders = self._site.has_senders or self._textbook is not None
        return rulings(raws, self._folder, self._list_owners if has_senders else ())

    def review(self, messages: Iterable[tuple[Tag, bytes]]) -> "Review[Tag]":
        """Begin to ask about those of the (tag, message) pairs that would teach the most."""
        from spamfilter.model.review import Review  # noqa: PLC0415

        self.sync()
        return Review(messages, self, self._model, self._judge, self._cutoffs, self._lock)

    def _judge(self) -> Judge:
        if self._textbook is None:
            return self._model.judge()
        if self._model.user:
            name = self._method.name
            raise SettingsError(f"the {name} method has no users; leave the user or it unset")
        return Judge(self._textbook.latest(), is_textbook=True)


def _open_folder(location: str, copies: str | os.PathLike[str]) -> Folder:
    if "://" not in location:
        return Folder(location)
    from spamfilter.store.shared import SharedFolder  # noqa: PLC0415 - most hooks need none

    return SharedFolder(location, copies)


def checked_entry(entry: str) -> str:
    """Return an entry of a list as it is stored, or raise `BadEntryError`."""
    from spamfilter.model import senders  # noqa: PLC0415 - hooks need not load it

    return senders.checked(entry)


def _user_key(name: str) -> bytes:
    return name.lower().encode(errors="surrogatepass")


def _as_bytes(raw: bytes | str) -> bytes:
    return raw.encode(errors="surrogateescape") if isinstance(raw, str) else b"" + raw
