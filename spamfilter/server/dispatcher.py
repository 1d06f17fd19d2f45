"""Hold the waiting lessons in the supervisor, pass them to the learner, and answer their clients.

Nothing here blocks, so each client gets a reply in time even if the learner hangs or dies.
"""

import os
import socket
import time
from contextlib import suppress
from multiprocessing.connection import wait

from spamfilter.server import spamd
from spamfilter.server.backlog import Backlog
from spamfilter.server.event_log import EventLog
from spamfilter.server.lesson_queue import LessonQueue, QueuedLesson
from spamfilter.server.policy import Policy

MAX_LESSONS = 1_000
"""The most lessons that may wait: about as many as are learned within `REPLY_SECONDS`."""
LARGEST_MESSAGES_HELD = 2
REPLY_SECONDS = 55


class _Lesson:
    """A waiting lesson: its message's file, and its client's socket until that is answered."""

    def __init__(self, queued: QueuedLesson, now: float) -> None:
        file, client = queued.descriptors
        self.queued = queued._replace(descriptors=[file])
        self.layer = queued.layer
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
        self.queued.close()
        if self.client:
            self.client.close()


class Dispatcher:
    """Gives the learner one lesson at a time."""

    def __init__(self, lesson_queue: LessonQueue, event_log: EventLog) -> None:
        self._queue_reader = lesson_queue.reader
        self._event_log = event_log
        self._backlog = Backlog[_Lesson]()
        self._current: _Lesson | None = None
        self._channel: socket.socket | None = None
        self._is_learner_leaving = False
        self._most_lessons = self._most_bytes = 0

    @property
    def is_idle(self) -> bool:
        """Whether every lesson that the workers have queued is done."""
        return not (self._current or self._backlog or wait([self._queue_reader], 0))

    def set_limits(self, policy: Policy, spare_files: int) -> None:
        """Limit the number and size of the waiting lessons. Each holds two files open."""
        self._most_lessons = min(MAX_LESSONS, max(spare_files // 2, 1))
        self._most_bytes = policy.room_for(LARGEST_MESSAGES_HELD)

    def connect_learner(self) -> socket.socket:
        """Return the socket for a new learner. The previous learner must have ended."""
        while self._channel:
            self._read_learner_reply(self._channel)
        self._channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        self._is_learner_leaving = False
        return theirs

    def stop_learner(self) -> None:
        """Have the learner end after its present lesson."""
        self._is_learner_leaving = True
        if self._channel:
            self._channel.shutdown(socket.SHUT_WR)

    def work(self, seconds: float) -> None:
        """Pass lessons and replies on, for this long."""
        deadline = time.monotonic() + seconds
        while (now := time.monotonic()) < deadline:
            self._feed_learner()
            ready = wait(list(filter(None, (self._queue_reader, self._channel))), deadline - now)
            if self._channel and self._channel in ready:
                self._read_learner_reply(self._channel)
            if self._queue_reader in ready:
                self._admit(time.monotonic())
        self.release_late_clients(now)

    def release_late_clients(self, now: float) -> None:
        """Answer the clients that have waited too long. Their lessons stay queued, in order."""
        for lesson in self._lessons():
            if lesson.client and now > lesson.deadline:
                why = f"not learned after {REPLY_SECONDS} s, as the model is busy; it may be yet"
                self._event_log.taught(lesson.layer, lesson.queued.label, "delayed", why)
                lesson.reply(spamd.refusal(os.EX_TEMPFAIL, why))

    def refuse_all(self) -> None:
        """Refuse all lessons that still wait. The last learner must have ended."""
        while self._channel:
            self._read_learner_reply(self._channel)
        while self._backlog:
            self._refuse(self._backlog.take(), "the daemon is stopping")

    def close(self) -> None:
        """Close all sockets and files without answering any client.

        A forked child must call this, as its copies would keep the connections open.
        """
        for lesson in self._lessons():
            lesson.close()
        self._queue_reader.close()
        if self._channel:
            self._channel.close()

    def _lessons(self) -> list[_Lesson]:
        return [self._current, *self._backlog] if self._current else [*self._backlog]

    def _admit(self, now: float) -> None:
        queued = QueuedLesson.receive(self._queue_reader)
        assert queued
        if len(queued.descriptors) < 2:  # the kernel drops those for which there is no room
            self._event_log.taught(queued.layer, queued.label, "refused", "too many files are open")
            return queued.close()
        self._backlog.add(_Lesson(queued, now))
        most_bytes = self._most_bytes - (self._current.size if self._current else 0)
        for lesson in self._backlog.shed(self._most_lessons, most_bytes):
            self._refuse(lesson, "too many lessons are waiting")
        return None

    def _feed_learner(self) -> None:
        if self._backlog and self._channel and not (self._current or self._is_learner_leaving):
            with suppress(OSError):  # it has died, and the next will take this lesson
                next(iter(self._backlog)).queued.send(self._channel)
                self._current = self._backlog.take()

    def _read_learner_reply(self, channel: socket.socket) -> None:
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
        self._event_log.taught(lesson.layer, lesson.queued.label, "refused", why)
        lesson.reply(spamd.refusal(os.EX_TEMPFAIL, f"{why}; try again later"))
        lesson.close()
