"""`spamfilter serve`: turn the settings into a daemon, and run it."""

# ruff: noqa: PLC0415 - the help loads this file too, and needs none of the daemon's libraries

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from spamfilter.bayes.method import WEIGHTED
from spamfilter.cli.opening import cutoffs_of, open_filter, sync_or_warn
from spamfilter.cli.options import command
from spamfilter.cli.settings import (
    CLIENT_TIMEOUT,
    FILTERING,
    HOLD_ABOVE,
    MAX_CONNECTIONS,
    MAX_DEFAULT_WORKERS,
    MAX_MESSAGE_BYTES,
    MAX_SIZE,
    METHOD,
    METRICS,
    MILTER,
    ON_ERROR,
    PER_USER,
    PROMOTE_AFTER,
    RECIPIENT_DELIMITER,
    REJECT_ABOVE,
    SERVING,
    SOCKET_GROUP,
    SOCKET_MODE,
    SPAM_FLAG,
    SPAMD,
    SPAMD_MODE,
    TEACHERS,
    USER,
    WORKERS,
    Settings,
)
from spamfilter.cli.terminal import warn
from spamfilter.cli.wording import by_class, warn_if_missing
from spamfilter.errors import SettingsError, UsageError
from spamfilter.parallel import available_cores
from spamfilter.server.policy import Policy

if TYPE_CHECKING:
    from spamfilter.server.supervisor import Configuration


# There is no --user, as each request names its own.
@command(
    settings=(*SERVING, *(each for each in FILTERING if each is not USER), MAX_SIZE, PROMOTE_AFTER)
)
def run(*, settings: Settings) -> int:
    """Run the daemon for mail servers.

    It speaks milter and spamd, where an ADDRESS is unix:PATH, HOST:PORT, or a PORT on loopback. It
    stays in the foreground and logs to stderr. On SIGHUP it reads the settings file again, and on
    SIGTERM it finishes its work and exits 0. It writes only to the model's folder, its sockets
    and unnamed temporary files.

    \b
    Example:
      spamfilter serve --milter 8891 --spamd unix:/run/spamfilter/spamd.sock
    """
    from spamfilter.server.event_log import EventLog
    from spamfilter.server.log import Log
    from spamfilter.server.supervisor import Supervisor

    log = Log()
    log.take_over()

    def reload() -> Configuration:
        log.reopen()
        # The learner will fetch a shared model. Here, waiting for it would hold up all lessons.
        return _daemon(settings.reread(), fetching=False)

    Supervisor(partial(_daemon, settings, fetching=True), EventLog(warn, log.flush)).run(reload)
    return os.EX_OK


def _daemon(settings: Settings, *, fetching: bool) -> Configuration:
    """Check the settings and the model."""
    from spamfilter.server.listeners import Endpoint
    from spamfilter.server.permissions import Permissions
    from spamfilter.server.supervisor import Configuration

    if not (settings[MILTER] or settings[SPAMD]):
        raise UsageError("there is nowhere to listen; give --milter ADDRESS or --spamd ADDRESS")
    mode, group = settings[SOCKET_MODE], settings[SOCKET_GROUP]
    spamd_mode = settings[SPAMD_MODE] or mode
    modes = {MILTER: mode, SPAMD: spamd_mode, METRICS: mode}
    endpoints = [
        Endpoint(setting.name, address, int(octal, 8), group)
        for setting, octal in modes.items()
        for address in settings[setting]
    ]
    policy = _policy(settings)
    teachers = Permissions(settings[TEACHERS], spamd_mode=int(spamd_mode, 8))
    workers = settings[WORKERS] or min(available_cores(), MAX_DEFAULT_WORKERS)
    with open_filter(settings) as model:
        if fetching:
            sync_or_warn(model)
        # Fails now if the model is broken, and loads what the workers will then share.
        model.for_user("anyone").status()
        model.classify(b"Content-Type: text/html\n\n<p>Ready?")
        status = model.for_user("").status()
        warn_if_missing(model)
    warn(f"model {status.name}: {by_class(status.messages)}")
    opener = partial(open_filter, settings)
    return Configuration(
        endpoints, policy, teachers, workers, opener, has_model=bool(status.size_bytes)
    )


def _policy(settings: Settings) -> Policy:
    if settings[PER_USER] and settings[METHOD] != WEIGHTED:
        raise SettingsError(f"the {settings[METHOD]} method has no users; add --no-per-user")
    spam_cutoff = cutoffs_of(settings).spam
    for setting in (HOLD_ABOVE, REJECT_ABOVE):
        if settings[setting] < spam_cutoff:
            raise SettingsError(
                f"{setting.name} is {settings[setting]}, which would stop mail that is not called "
                f"spam; set it to {spam_cutoff:g} or more"
            )
    return Policy(
        spam_cutoff=spam_cutoff,
        hold_above=settings[HOLD_ABOVE],
        reject_above=settings[REJECT_ABOVE],
        with_flag=settings[SPAM_FLAG],
        defer_on_error=settings[ON_ERROR] == "defer",
        per_user=settings[PER_USER],
        recipient_delimiter=settings[RECIPIENT_DELIMITER],
        max_message_bytes=settings[MAX_MESSAGE_BYTES],
        max_connections=settings[MAX_CONNECTIONS],
        timeout_seconds=settings[CLIENT_TIMEOUT],
    )
