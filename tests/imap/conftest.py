import shutil
import time
from types import SimpleNamespace

import pytest
from accounts import Account, train_locally
from servers.dovecot import Dovecot
from servers.relay import Relay

from spamfilter.cli import accounts as logins
from spamfilter.imap import fetching


@pytest.fixture(scope="module")
def server():
    with Dovecot() as server:
        yield server


@pytest.fixture
def account(server):
    return Account(server)


@pytest.fixture
def relay(account):
    """Stands between spamfilter and the account. The owner's mail client goes past it."""
    with Relay(account.server.imap_port) as relay:
        account.url = account.url_at(relay.port)
        yield relay


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that spamfilter would have slept after failures."""
    pauses = []
    for module in (logins, fetching):
        clock = SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic)
        monkeypatch.setattr(module, "time", clock)
    return pauses


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    ham, spam = train_locally(folder)
    return SimpleNamespace(folder=folder, ham=ham, spam=spam)


@pytest.fixture
def mail(trained, location):
    """New mail that the test's own model is sure of."""
    shutil.copytree(trained.folder, location)
    return trained
