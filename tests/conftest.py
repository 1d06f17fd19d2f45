import os

import pytest
from hypothesis import settings
from servers.host import Host
from servers.postgres import Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def location(tmp_path, monkeypatch):
    """The model's folder. No test sees the settings or the model of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("SPAMFILTER_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SPAMFILTER_MODEL", str(tmp_path / "model"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "model"


@pytest.fixture
def host():
    with Host() as host:
        yield host


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, location, monkeypatch):
    """The location of an empty model, in each kind of database."""
    if request.param == "postgresql":
        location = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("SPAMFILTER_MODEL", location)
    return location
