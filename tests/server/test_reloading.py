"""SIGHUP: new settings for new clients, and no harm to anything that has begun."""

import grp
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from threading import Event

import pytest
from servers.daemon import Daemon, connect, exchange, read_all
from servers.host import Host, free_ports, is_listening, wait_for
from servers.wire import NEGOTIATION, milter_message, packets, request
from support import DATA, mails, write

from spamfilter import Filter

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
AS_SPAM = ("Message-class: spam", "Set: local")


@pytest.fixture
def host():
    with Host() as host:
        configure(host)
        yield host


def configure(host, *lines, spamd=(), workers=1):
    addresses = [f"unix:{host.spamd}", *spamd]
    usual = [f"model = '{host.model}'", f"spamd = {addresses}", f"workers = {workers}"]
    write(host.config, "\n".join([*usual, *lines]).encode())


def test_new_settings_addresses_and_permissions_take_effect(host):
    old, new = free_ports(2)
    group = max(each.gr_gid for each in grp.getgrall()) if not os.getuid() else os.getgid()
    configure(host, spamd=[old])
    lesson = request("TELL", SPAM, *AS_SPAM)
    with Daemon(host) as daemon:
        assert exchange(old, lesson).startswith(b"SPAMD/1.0 77 ")
        assert daemon.verdict(SPAM) == "spam"
        lines = ["spam_cutoff = 1", "teachers = [1000, '127.0.0.1']", "socket_mode = '0600'"]
        configure(host, *lines, f"socket_group = {group}", spamd=[new], workers=2)
        assert "workers: 2" in daemon.reload()
        assert daemon.verdict(SPAM) == "unsure"
        assert b"DidSet" in exchange(new, lesson)
        assert (host.spamd.stat().st_mode & 0o777, host.spamd.stat().st_gid) == (0o600, group)
        wait_for(lambda: not is_listening(old) and len(daemon.children()) == 3)
    assert daemon.process.returncode == 0


def test_bad_settings_change_nothing(host):
    [port] = free_ports(1)
    write(host.root / "broken/ledger.sqlite3", b"not a database" * 100)
    with Daemon(host) as daemon:
        children = wait_for(lambda: daemon.children()[1:] and daemon.children())
        for line, cause in (
            ("= =", "cannot read the settings file"),
            ("spam_cutof = 1", "unknown setting"),
            ("teachers = ['no-such-user']", "no-such-user"),
            ("metrics = 'unix:/absent/socket'", "create its folder"),
        ):
            configure(host, line, "spam_cutoff = 1", "socket_mode = '0666'", spamd=[port])
            answer = daemon.reload()
            assert "old settings stay" in answer
            assert cause in answer
        write(host.config, f"model = '{host.root}/broken'\nspamd = {port}".encode())
        assert "is damaged" in daemon.reload()
        assert daemon.verdict(SPAM) == "spam"
        assert host.spamd.stat().st_mode & 0o777 == 0o660
        assert not is_listening(port)
        assert daemon.children() == children


def test_a_mail_server_keeps_its_connection(host):
    milter = host.root / "milter.sock"
    with Daemon(host, "--milter", f"unix:{milter}") as daemon, connect(milter) as client:
        client.sendall(NEGOTIATION)
        assert client.recv(99)
        first = set(daemon.children())
        daemon.reload()
        wait_for(lambda: len(set(daemon.children()) - first) == 2)
        client.sendall(b"".join(milter_message(SPAM)) * 2)
        client.shutdown(socket.SHUT_WR)
        assert [reply[:1] for reply in packets(read_all(client))] == b"c i c c i c".split()
        wait_for(lambda: first.isdisjoint(daemon.children()))


def test_no_request_fails_while_it_reloads(host):
    def ask_and_teach():
        count = 0
        for raw in takewhile(lambda _: not done.is_set(), mails("spam", 1_000)):
            assert b"Spam: " in daemon.ask("CHECK", raw)
            assert b"DidSet" in daemon.ask("TELL", raw, *AS_SPAM)
            count += 1
        return count

    done = Event()
    with Daemon(host) as daemon, ThreadPoolExecutor() as pool:
        taught = pool.submit(ask_and_teach)
        daemon.wait_for_log("outcome=learned")
        for _ in range(4):
            daemon.reload()
        done.set()
        with Filter(host.model) as model:
            assert taught.result() == model.status().messages["spam"]


def test_the_log_follows_logrotate_and_systemd_hears_of_it(host):
    host.environment["NOTIFY_SOCKET"] = str(host.root / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(host.environment["NOTIFY_SOCKET"])
        manager.settimeout(60)
        with Daemon(host) as daemon:
            (host.root / "daemon.log").rename(host.root / "daemon.log.1")
            daemon.process.send_signal(signal.SIGHUP)
            states = [manager.recv(99).split()[0] for _ in range(3)]
            assert states == [b"READY=1", b"RELOADING=1", b"READY=1"]
            daemon.verdict(SPAM)
            daemon.wait_for_log("spamd report")
