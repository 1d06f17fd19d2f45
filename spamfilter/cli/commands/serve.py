"""`spamfilter serve`: turn the settings into a daemon, and run it."""

import os
from functools import partial

from spamfilter.bayes.method import WEIGHTED
from spamfilter.cli.session import catch_up, cutoffs_of, open_filter
from spamfilter.cli.settings import serving
from spamfilter.cli.settings.common import METHOD, ON_ERROR, SPAM_FLAG
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.diagnostics import warn
from spamfilter.cli.terminal.log import Log
from spamfilter.cli.terminal.wording import by_class, warn_if_missing
from spamfilter.errors import SettingsError, UsageError
from spamfilter.parallel import available_cores
from spamfilter.server.listeners import Endpoint
from spamfilter.server.logbook import Logbook
from spamfilter.server.policy import Policy
from spamfilter.server.supervisor import Daemon, Supervisor
from spamfilter.server.teachers import Teachers


def run(settings: Settings) -> int:
    """Serve until a signal says to stop."""
    log = Log()
    log.take_over()

    def reload() -> Daemon:
        log.reopen()
        # The learner will fetch a shared model. Here, waiting for it would hold up all lessons.
        return _daemon(settings.reread(), fetching=False)

    Supervisor(partial(_daemon, settings, fetching=True), Logbook(warn, log.flush)).run(reload)
    return os.EX_OK


def _daemon(settings: Settings, *, fetching: bool) -> Daemon:
    """Check the settings and the model."""
    if not (settings[serving.MILTER] or settings[serving.SPAMD]):
        raise UsageError("there is nowhere to listen; give --milter ADDRESS or --spamd ADDRESS")
    mode, group = settings[serving.SOCKET_MODE], settings[serving.SOCKET_GROUP]
    spamd_mode = settings[serving.SPAMD_MODE] or mode
    modes = {serving.MILTER: mode, serving.SPAMD: spamd_mode, serving.METRICS: mode}
    endpoints = [
        Endpoint(setting.name, address, int(octal, 8), group)
        for setting, octal in modes.items()
        for address in settings[setting]
    ]
    policy = _policy(settings)
    teachers = Teachers(settings[serving.TEACHERS], spamd_mode=int(spamd_mode, 8))
    workers = settings[serving.WORKERS] or min(available_cores(), serving.MAX_DEFAULT_WORKERS)
    with open_filter(settings) as model:
        if fetching:
            catch_up(model)
        # Fails now if the model is broken, and loads what the workers will then share.
        model.for_user("anyone").status()
        model.classify(b"Content-Type: text/html\n\n<p>Ready?")
        status = model.for_user("").status()
    warn_if_missing(status)
    warn(f"model {status.name}: {by_class(status.messages)}")
    opener = partial(open_filter, settings)
    return Daemon(endpoints, policy, teachers, workers, opener, has_model=bool(status.size_bytes))


def _policy(settings: Settings) -> Policy:
    if settings[serving.PER_USER] and settings[METHOD] != WEIGHTED:
        raise SettingsError(f"the {settings[METHOD]} method has no users; add --no-per-user")
    spam_cutoff = cutoffs_of(settings).spam
    for setting in (serving.HOLD_ABOVE, serving.REJECT_ABOVE):
        if settings[setting] < spam_cutoff:
            raise SettingsError(
                f"{setting.name} is {settings[setting]}, which would stop mail that is not called "
                f"spam; set it to {spam_cutoff:g} or more"
            )
    return Policy(
        spam_cutoff=spam_cutoff,
        hold_above=settings[serving.HOLD_ABOVE],
        reject_above=settings[serving.REJECT_ABOVE],
        with_flag=settings[SPAM_FLAG],
        defer_on_error=settings[ON_ERROR] == "defer",
        per_user=settings[serving.PER_USER],
        recipient_delimiter=settings[serving.RECIPIENT_DELIMITER],
        max_message_bytes=settings[serving.MAX_MESSAGE_BYTES],
        max_connections=settings[serving.MAX_CONNECTIONS],
        timeout_seconds=settings[serving.CLIENT_TIMEOUT],
    )
