"""`spamfilter serve` as a process, with the real spamc."""

import os
import re
import signal
import socket
import sqlite3
from contextlib import ExitStack, closing, suppress
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers.daemon import Daemon, connect, exchange, read_all
from servers.host import Host, free_port, program, verdict_fields, wait_for
from servers.wire import NEGOTIATION, milter_message, packets, request
from support import DATA, assert_one_line_error, mails, spamfilter, teach, write

from spamfilter import Filter, Lesson
from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.model.learning import COMMIT_MESSAGES
from spamfilter.server.event_log import EventLog
from spamfilter.server.events import Scan, ScanResult
from spamfilter.server.handler import RequestHandler
from spamfilter.server.model_handle import ModelHandle, SharedFlag
from spamfilter.server.monitor import STALLED_SECONDS, ModelMonitor

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
HAM = (DATA / "ham/patch.eml").read_bytes()
AS_SPAM = ("Message-class: spam", "Set: local")


@pytest.fixture(scope="module")
def daemon():
    """Shared, so each test teaches only messages of its own."""
    with Host() as host, Daemon(host, "--workers", 2, "--spamd-mode", "0666") as daemon:
        yield daemon


def test_spamc_gets_each_kind_of_answer(daemon):
    def spamc(option, raw):
        done = daemon.spamc("-x", option, stdin=raw)
        return done.returncode, done.stdout.decode()

    code, score = spamc("-c", SPAM)
    assert (code, float(score.removesuffix("/5.0\n")) >= 5) == (1, True)
    assert spamc("-c", HAM)[0] == spamc("-K", b"")[0] == 0
    assert spamc("-y", SPAM) == (0, "SPAMFILTER_SPAM")
    assert re.fullmatch(r"-?\d+\.\d/5\.0\nham; probability=.*\n", spamc("-R", HAM)[1])
    assert "spam; probability=" in spamc("-r", SPAM)[1]
    assert spamc("-r", HAM) == (0, "")
    assert (spamc("-E", SPAM)[0], spamc("-E", HAM)[0]) == (1, 0)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("options", [[], ["--headers"]])
def test_spamc_adds_our_fields_and_changes_nothing_else(daemon, options, ending):
    raw = (SPAM + b"more and more\n" * 100_000).replace(b"\n", ending)
    forged = b"x-spam-status: No\nX-Spamfilter: ham\nX-Spam-Flag: NO\n".replace(b"\n", ending)
    tagged = daemon.spamc("-x", "-s", "9000000", *options, stdin=forged + raw).stdout
    ours, flag, level, status, rest = tagged.split(ending, 4)
    assert rest == raw
    assert [ours] == verdict_fields(spamfilter("filter", stdin=forged + raw).stdout)
    assert (flag, level[:19]) == (b"X-Spam-Flag: YES", b"X-Spam-Level: *****")
    assert status.startswith(b"X-Spam-Status: Yes, score=")


@pytest.mark.parametrize(
    "raw",
    [
        b"Subject: x\r\rline one\r",
        b"Subject: x\r\r\n\r\r\nX-Spamfilter: quoted\r\r\n",
        b"Subject: x\n\r\nfirst paragraph\n\nsecond paragraph\n",
    ],
)
@pytest.mark.parametrize("options", [[], ["--headers"]])
def test_spamc_loses_nothing_to_odd_line_endings(daemon, options, raw):
    tagged = daemon.spamc(*options, stdin=raw).stdout
    assert re.fullmatch(rb"(X-Spam[ -~]+[\r\n]+)*" + re.escape(raw), tagged)


def test_spamc_teaches_and_untaught_messages_are_told_apart(daemon):
    [raw] = mails("spam", 1)

    def tell(what):
        done = daemon.spamc("-u", "@site", "-L", what, stdin=raw)
        assert done.returncode == 0
        return b"successfully" in done.stdout

    assert [tell("spam"), tell("spam")] == [True, False]
    assert daemon.verdict(raw) == "spam"
    assert tell("ham")
    assert daemon.verdict(raw) == "ham"
    assert [tell("forget"), tell("forget")] == [True, False]
    assert daemon.ask("TELL", b"", *AS_SPAM).startswith(b"SPAMD/1.0 65 ")


def test_training_elsewhere_shows_at_once(daemon):
    [raw] = mails("spam", 1, first=1)
    with Filter(daemon.host.model) as model:
        for label in ("spam", "ham"):
            model.learn(raw, label)
            assert {daemon.verdict(raw) for _ in range(10)} == {label}


def test_a_local_user_teaches_only_their_own_layer(daemon):
    program("spamc", as_root=True)
    [raw] = mails("spam", 1, first=2)
    for name, is_allowed in (("alice", False), ("@site", False), ("root", False), ("nobody", True)):
        done = daemon.spamc("-u", name, "-L", "spam", stdin=raw, user="nobody")
        assert (done.returncode == 0) == is_allowed
        assert (daemon.verdict(raw, f"User: {name}") == "spam") == is_allowed
    assert "may teach only its own layer" in daemon.log()


def test_a_local_user_cannot_see_what_another_has_reported(daemon):
    program("spamc", as_root=True)
    [raw] = mails("spam", 1, first=3)
    for name, is_seen in (("carol", False), ("nobody", True)):
        daemon.ask("TELL", raw, *AS_SPAM, f"User: {name}")
        assert daemon.spamc("-u", name, "-c", stdin=raw).returncode == 1
        assert daemon.spamc("-u", name, "-c", stdin=raw, user="nobody").returncode == is_seen


@pytest.mark.parametrize("name", ["Dave@Example.test", "../../../escaped"])
def test_one_users_lesson_changes_no_other_verdict(daemon, name):
    [raw] = mails("ham", 1, first=len(name))
    untaught = daemon.ask("REPORT", raw)
    assert b"DidSet" in daemon.ask("TELL", raw, *AS_SPAM, f"User: {name}")
    assert daemon.verdict(raw, f"User: {name.upper()}") == "spam"
    assert daemon.ask("REPORT", raw, "User: erin") == daemon.ask("REPORT", raw) == untaught
    judged = spamfilter("classify", "--model", daemon.host.model, "--user", name, stdin=raw)
    assert judged.stdout.startswith(b"spam ")
    assert not list(daemon.host.root.rglob("escaped*"))


def test_a_report_says_when_spam_was_found_by_an_untrained_model(host):
    with Daemon(host) as daemon, Filter(host.model) as model:
        assert daemon.ask("REPORT", SPAM).endswith(b"\nuntrained\n")
        assert b"untrained" not in daemon.ask("REPORT", HAM) + daemon.ask("PROCESS", SPAM)
        assert b"untrained" not in exchange(host.spamd, request("REPORT", SPAM, version="1.2"))
        enough = {label: mails(label, TRUSTED_MESSAGES) for label in ("ham", "spam")}
        teach(model.for_user("alice"), ham=enough["ham"], spam=[SPAM, *enough["spam"]])
        assert re.search(rb"\nspam; .*\n\Z", daemon.ask("REPORT", SPAM, "User: alice"))


def test_without_layers_every_user_teaches_the_site(host):
    host.environment["SPAMFILTER_USER"] = "meant for other commands"
    with Daemon(host, "--no-per-user") as daemon:
        daemon.ask("TELL", HAM, *AS_SPAM, "User: alice")
        assert daemon.verdict(HAM, "User: bob") == "spam"
    with Filter(host.model) as site:
        assert site.classify(HAM).verdict == "spam"


def test_the_log_has_a_line_a_message_and_none_of_its_text(daemon):
    daemon.ask("CHECK", b"Subject: secretive\n\nsecretive", "User: a' verdict=\x1b[2J\rb")
    daemon.ask("TELL", b"Subject: secretive\n\nsecretive", "Remove: local")
    exchange(daemon.host.spamd, b"secretive\n")
    log = daemon.log()
    assert """spamd check user="a' verdict=\\x1b[2j\\rb" verdict=""" in log
    assert "secretive" not in log
    assert log.startswith(f"spamfilter: the model in {daemon.host.model} does not exist")
    assert f"model {daemon.host.model}: 0 ham and 0 spam" in log


@pytest.mark.parametrize(
    ("raw", "logged"),
    [
        (b"To: a\r\nMessage-Id:\r\n <1@a.test>\r\n\r\ntext", " message-id='<1@a.test>'"),
        (b"Message-ID: <\x1b[2J\r\xff>\n x\n\n", r" message-id='<\x1b[2J\r\udcff>\n x'"),
        ("Message-ID: a\u202e\u2028b\n\n".encode(), r" message-id='a\u202e\u2028b'"),
        (b"Message-ID: %b\n\n" % (b"x" * 5_000), f" message-id='{'x' * 256}'"),
        (b"To: a\n\nMessage-ID: <quoted@a.test>\n", ""),
    ],
    ids=["folded", "control codes", "direction marks", "long", "in the body"],
)
def test_the_log_names_the_message_by_its_escaped_id(raw, logged):
    lines = []
    EventLog(lines.append).scanned("milter", Scan(raw, None), ScanResult(None), "tag", 0)
    assert lines == [f"milter tag user='@site' verdict=error{logged} bytes={len(raw)} ms=0.0"]


def test_a_refusal_reaches_a_client_that_is_still_sending(daemon):
    too_large = b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n" + b"x" * 2_000_000
    assert exchange(daemon.host.spamd, too_large).startswith(b"SPAMD/1.0 65 ")


def test_tcp_teaches_only_from_listed_addresses(host):
    port = free_port()
    lesson = request("TELL", HAM, *AS_SPAM, "User: root")
    with Daemon(host, "--spamd", port, "--teachers", "nobody,192.0.2.0/24") as daemon:
        assert daemon.verdict(HAM) == "ham"  # on the first --spamd
        assert exchange(port, lesson).startswith(b"SPAMD/1.0 77 ")
        assert not host.model.exists()
    settings = f'spamd = ["{port}", "unix:{host.spamd}"]\nteachers = ["127.0.0.0/8"]\n'
    write(host.config, f'{settings}model = "{host.model}"'.encode())
    with Daemon(host) as daemon:
        assert b"DidSet: local" in exchange(port, lesson)
        assert daemon.verdict(HAM, "User: root") == "spam"


def test_a_lesson_that_waits_for_another_trainer_delays_no_verdict(host):
    with Filter(host.model) as model:
        model.learn(SPAM, "spam")
    trainer = sqlite3.connect(host.model / "ledger.sqlite3")
    with Daemon(host, "--workers", 1) as daemon, closing(trainer), connect(host.spamd) as teacher:
        trainer.execute("BEGIN IMMEDIATE")
        teacher.sendall(request("TELL", HAM, *AS_SPAM))
        assert {daemon.verdict(HAM) for _ in range(5)} == {"ham"}
        daemon.process.terminate()  # nor is it lost when the daemon stops
        wait_for(lambda: not host.spamd.exists())
        trainer.rollback()
        assert b"DidSet: local" in read_all(teacher)
        assert daemon.process.wait() == 0


def test_stalled_clients_are_dropped_and_delay_nobody(host):
    milter = host.root / "milter.sock"
    options = ["--milter", f"unix:{milter}", "--workers", 1, "--client-timeout", 2]
    with Daemon(host, *options) as daemon, ExitStack() as stack:
        silent, partial, deaf = (stack.enter_context(connect(host.spamd)) for _ in range(3))
        torn, resting = (stack.enter_context(connect(milter)) for _ in range(2))
        partial.sendall(request("CHECK", SPAM)[:-9])
        deaf.sendall(request("PROCESS", SPAM + b"more and more\n" * 200_000))
        torn.sendall(NEGOTIATION + b"\0\0")
        resting.sendall(NEGOTIATION)
        assert daemon.verdict(SPAM) == "spam"
        wait_for(lambda: daemon.log().count("silent or too slow") == 4, daemon.log)
        assert read_all(silent) == read_all(partial) == b"SPAMD/1.0 75 timeout\r\n"
        resting.sendall(b"".join(milter_message(SPAM)) * 2)
        resting.shutdown(socket.SHUT_WR)
        assert [reply[:1] for reply in packets(read_all(resting))] == b"O c i c c i c".split()


def test_at_a_limit_a_stalled_client_makes_room(host):
    options = ["--workers", 1, "--max-connections", 20, "--max-message-bytes", 2_000_000]
    with Daemon(host, *options) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(connect(host.spamd)) for _ in range(20)]
        assert daemon.verdict(SPAM) == "spam"
        assert read_all(clients[0]) == b"SPAMD/1.0 75 overload\r\n"
        for client in clients[1:]:
            with suppress(OSError):
                client.sendall(request("CHECK", b"x" * 2_000_000)[:-1])
        daemon.wait_for_log("too much unfinished mail")
        assert daemon.verdict(SPAM) == "spam"


def test_sigterm_lets_a_request_finish(host):
    with Daemon(host) as daemon, connect(host.spamd) as client, connect(host.spamd) as idle:
        data = request("CHECK", SPAM)
        client.sendall(data[:-9])
        os.killpg(daemon.process.pid, signal.SIGTERM)
        assert read_all(idle) == b""
        assert not host.spamd.exists()
        client.sendall(data[-9:])
        assert b"Spam: True" in read_all(client)
        assert daemon.process.wait() == 0


def test_dead_processes_are_replaced_and_the_metrics_go_on(host):
    port = free_port()
    with Daemon(host, "--workers", 2, "--metrics", port) as daemon:
        assert daemon.verdict(SPAM) == "spam"
        wait_for(lambda: len(daemon.children()) == 3)
        for pid in daemon.children():
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: daemon.log().count("ended with signal 9") == 3, daemon.log)
        assert daemon.verdict(SPAM) == "spam"
        assert b"DidSet" in daemon.ask("TELL", SPAM, *AS_SPAM)
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
            families = text_string_to_metric_families(reply.read().decode())
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["spamfilter_messages_total", "spamd", "spam"] == 2
    assert values["spamfilter_scan_seconds_bucket", "+Inf"] == 2
    assert values["spamfilter_lessons_total", "learned"] == 1
    assert values["spamfilter_model_messages", "spam"] == 1
    assert values["spamfilter_restarts_total",] == 3


def test_a_killed_daemon_leaves_no_process_and_its_socket_is_cleared(host):
    def is_refused():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(host.spamd)) != 0

    with Daemon(host) as first:
        assert host.spamd.stat().st_mode & 0o777 == 0o660
        second = spamfilter("serve", "--spamd", f"unix:{host.spamd}")
        assert second.returncode == 78
        assert b"in use" in second.stderr
        assert first.verdict(SPAM) == "spam"
        first.process.kill()
        wait_for(is_refused)
    assert host.spamd.is_socket()
    with Daemon(host) as third:
        assert third.verdict(SPAM) == "spam"


def test_a_broken_model_marks_or_defers_until_it_is_mended(host):
    ledger = host.model / "ledger.sqlite3"
    with Daemon(host) as daemon:
        write(ledger, b"not a database" * 100)
        tagged = daemon.spamc("-x", stdin=b"X-Spamfilter: ham\n" + SPAM).stdout
        assert verdict_fields(tagged) == [b"X-Spamfilter: error"]
        assert tagged.endswith(SPAM)
        assert daemon.ask("TELL", SPAM, *AS_SPAM).startswith(b"SPAMD/1.0 75 ")
        assert "is damaged" in daemon.log()
        wait_for(lambda: daemon.log().count("is damaged") >= 3)  # the upkeep has seen it too
        ledger.unlink()
        daemon.wait_for_log("works again")
        assert daemon.verdict(SPAM) == "spam"
    with Daemon(host, "--on-error", "defer") as daemon:
        write(ledger, b"not a database" * 100)
        assert daemon.ask("CHECK", SPAM).startswith(b"SPAMD/1.0 75 ")
    assert_one_line_error(
        spamfilter("serve", "--spamd", "unix:s", "--model", host.model), 65, "dam"
    )


def test_systemd_hears_when_the_daemon_is_ready(host):
    host.environment["NOTIFY_SOCKET"] = str(host.root / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(host.environment["NOTIFY_SOCKET"])
        manager.settimeout(60)
        with Daemon(host):
            assert manager.recv(99) == b"READY=1"


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ([], 64, "nowhere to listen"),
        (["--spamd", "/run/socket"], 78, "unix:PATH"),
        (["--spamd", "unix:taken"], 78, "no socket"),
        (["--spamd", "unix:absent/s"], 78, "create its folder"),
        (["--spamd", "unix:s", "--socket-group", "no-such-group"], 78, "no-such-group"),
        (["--spamd", "unix:s", "--teachers", "no-such-user"], 78, "no-such-user"),
        (["--spamd", "unix:s", "--reject-above", "0.5"], 78, "not called spam"),
        (["--spamd", "unix:s", "--method", "bernoulli"], 78, "--no-per-user"),
    ],
)
def test_bad_settings_stop_the_start(options, code, cause):
    taken = write("taken", b"precious")
    done = spamfilter("serve", *options)
    assert done.returncode == code
    assert cause in done.stderr.decode().splitlines()[-1]
    assert taken.read_bytes() == b"precious"
    assert not os.path.exists("s")


def test_one_message_at_fault_spoils_no_other_in_its_batch(location):
    class Fussy(Filter):
        def classify_many(self, messages):
            if any(raw == b"secretive" for _, raw in messages):
                raise KeyError("secretive")
            return super().classify_many(messages)

    lines = []
    handler = RequestHandler(
        ModelHandle(lambda: Fussy(location), SharedFlag()), None, None, EventLog(lines.append)
    )
    results = [
        each.result
        for each in handler.classify([Scan(raw, None) for raw in (SPAM, b"secretive", HAM)])
    ]
    assert [result and result.verdict for result in results] == ["spam", None, "ham"]
    [line] = lines
    assert "KeyError" in line
    assert "secretive" not in line


def test_the_learner_completes_a_killed_training_run(location):
    def interrupted():
        yield from ((None, Lesson(raw, "spam")) for raw in mails("spam", COMMIT_MESSAGES + 200))
        raise KeyboardInterrupt

    models = ModelHandle(lambda: Filter(location), SharedFlag())
    with Filter(location) as model, closing(models):
        teach(model, ham=mails("ham", 30))
        with pytest.raises(KeyboardInterrupt):
            model.learn_many(interrupted())
        upkeep = ModelMonitor(models, print)
        for now, is_due in ((0, True), (1, True), (STALLED_SECONDS, False)):
            upkeep.run(now)
            assert model.status().refit_due == is_due
