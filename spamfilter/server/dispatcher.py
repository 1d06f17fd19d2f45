"""The supervisor's side of learning: keep the lessons, feed the learner, and answer the clients.

It waits for nobody, so each client gets a reply in time, whatever becomes of the learner.
"""

import os
import socket
import time
from contextlib import suppress
from multiprocessing.connection import wait

from spamfilter.server import spamd
from spamfilter.server.backlog import Backlog
from spamfilter.server.lessons import Mailslot, Parcel
from spamfilter.server.logbook import Logbook
from spamfilter.server.policy import Policy

MAX_LESSONS = 1_000
"""About as many as are learned while a client waits."""
LARGEST_MESSAGES_HELD = 2
REPLY_SECONDS = 55


class _Lesson:
    """A message's file, and its client until that has had a reply."""

    def __init__(self, parcel: Parcel, now: float) -> None:
        file, client = parcel.descriptors
        self.parcel = parcel._replace(descriptors=[file])
        self.layer = parcel.layer
        self.size = os.fstat(file).st_size
        self.client: socket.socket | None = socket.socket(fileno=client)
        self.deadline = now + REPLY_SECONDS

    def reply(self, data: bytes) -> None:
        client, self.client = self.client, None
        if client:
            # Dovecot waits only ten seconds, and the lesson counts all the same.
            with client, suppress(OSError):
                client.send(data, socket.MSG_DONTWAIT)

    def close(self) -> None:
        self.parcel.close()
        if self.client:
            self.client.close()


class Dispatcher:
    """Gives the learner one lesson at a time."""

    def __init__(self, mailslot: Mailslot, logbook: Logbook) -> None:
        self._outlet = mailslot.outlet
        self._logbook = logbook
        self._backlog = Backlog[_Lesson]()
        self._current: _Lesson | None = None
        self._channel: socket.socket | None = None
        self._is_learner_leaving = False
        self._most_lessons = self._most_bytes = 0

    @property
    def is_idle(self) -> bool:
        """Every lesson that was posted is done."""
        return not (self._current or self._backlog or wait([self._outlet], 0))

    def set_limits(self, policy: Policy, spare_files: int) -> None:
        """Bound the lessons from now on. Each holds two files open."""
        self._most_lessons = min(MAX_LESSONS, max(spare_files // 2, 1))
        self._most_bytes = policy.room_for(LARGEST_MESSAGES_HELD)

    def connect_learner(self) -> socket.socket:
        """Return the end of a channel for a new learner, once the last one has ended."""
        while self._channel:
            self._hear_learner(self._channel)
        self._channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        self._is_learner_leaving = False
        return theirs

    def dismiss_learner(self) -> None:
        """Have the learner end after its present lesson."""
        self._is_learner_leaving = True
        if self._channel:
            self._channel.shutdown(socket.SHUT_WR)

    def work(self, seconds: float) -> None:
        """Pass lessons and replies on, for this long."""
        deadline = time.monotonic() + seconds
        while (now := time.monotonic()) < deadline:
            self._feed_learner()
            ready = wait(list(filter(None, (self._outlet, self._channel))), deadline - now)
            if self._channel and self._channel in ready:
                self._hear_learner(self._channel)
            if self._outlet in ready:
                self._admit(time.monotonic())
        self.release_late_clients(now)

    def release_late_clients(self, now: float) -> None:
        """Tell those who have waited too long. Their lessons stay, and so keep their order."""
        for lesson in self._lessons():
            if lesson.client and now > lesson.deadline:
                why = f"not learned after {REPLY_SECONDS} s, as the model is busy; it may be yet"
                self._logbook.taught(lesson.layer, lesson.parcel.label, "delayed", why)
                lesson.reply(spamd.refusal(os.EX_TEMPFAIL, why))

    def refuse_all(self) -> None:
        """Answer for the lessons that will not be learned, once the last learner has ended."""
        while self._channel:
            self._hear_learner(self._channel)
        while self._backlog:
            self._refuse(self._backlog.take(), "the daemon is stopping")

    def close(self) -> None:
        """Drop all without a word. A fork must, or clients and the learner would see no end."""
        for lesson in self._lessons():
            lesson.close()
        self._outlet.close()
        if self._channel:
            self._channel.close()

    def _lessons(self) -> list[_Lesson]:
        return [self._current, *self._backlog] if self._current else [*self._backlog]

    def _admit(self, now: float) -> None:
        parcel = Parcel.receive(self._outlet)
        assert parcel
        if len(parcel.descriptors) < 2:  # the kernel drops those for which there is no room
            self._logbook.taught(parcel.layer, parcel.label, "refused", "too many files are open")
            return parcel.close()
        self._backlog.add(_Lesson(parcel, now))
        most_bytes = self._most_bytes - (self._current.size if self._current else 0)
        for lesson in self._backlog.shed(self._most_lessons, most_bytes):
            self._refuse(lesson, "too many lessons are waiting")
        return None

    def _feed_learner(self) -> None:
        if self._backlog and self._channel and not (self._current or self._is_learner_leaving):
            with suppress(OSError):  # it has died, and the next will take this lesson
                next(iter(self._backlog)).parcel.send(self._channel)
                self._current = self._backlog.take()

    def _hear_learner(self, channel: socket.socket) -> None:
        reply = b""
        with suppress(OSError):
            reply = channel.recv(spamd.MAX_HEAD_BYTES)
        if not reply:
            channel.close()
            self._channel = None
        lesson, self._current = self._current, None
        if lesson and reply:
            lesson.reply(reply)
            lesson.close()
        elif lesson:  # and it is not given to the next, in case that it was the cause
            self._refuse(lesson, "the learner has died")

    def _refuse(self, lesson: _Lesson, why: str) -> None:
        self._logbook.taught(lesson.layer, lesson.parcel.label, "refused", why)
        lesson.reply(spamd.refusal(os.EX_TEMPFAIL, f"{why}; try again later"))
        lesson.close()
