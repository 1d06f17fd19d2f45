"""What only a model in PostgreSQL has: several hosts, and a server that can be down."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from servers.daemon import Daemon
from servers.host import Host, wait_for
from servers.postgres import PASSWORD
from support import assert_one_line_error, mails, report, results, spamfilter, teach

from spamfilter import Filter, ModelError
from spamfilter.model import weighing

HAM, SPAM = mails("ham", 60), mails("spam", 60)
PROBES = mails("ham", 5, first=100) + mails("spam", 5, first=100)


@pytest.fixture
def url(postgres, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_MODEL", url := postgres.new_database())
    return url


@pytest.fixture
def hosts(url):
    with Filter(url) as one, Filter(url, copies="two") as two:
        teach(one, ham=HAM, spam=SPAM)
        two.sync()
        yield one, two


def assert_identical(*hosts):
    for host in hosts:
        host.sync()
        host.verify()
    assert len({tuple(results(h, PROBES) + results(h.for_user("pat"), PROBES)) for h in hosts}) == 1


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def test_every_kind_of_change_reaches_the_other_host(hosts):
    one, two = hosts
    for change in (
        lambda: one.learn(PROBES[0], "spam"),
        lambda: two.learn(PROBES[0], "ham"),
        lambda: one.forget(SPAM[0]),
        lambda: two.for_user("pat").learn(PROBES[1], "spam"),
        lambda: teach(two, spam=mails("spam", 40, first=200)),
        lambda: one.for_user("pat").forget(PROBES[1]),
    ):
        before = one.status(), one.for_user("pat").status(), results(one, PROBES)
        change()
        assert_identical(one, two)
        assert (one.status(), one.for_user("pat").status(), results(one, PROBES)) != before


def test_a_daemon_follows_another_host_also_after_a_restart(hosts, url, postgres):
    with Host() as host:
        host.model = url
        with Daemon(host, "--workers", 1) as daemon:
            for raw in PROBES[:2]:
                assert daemon.verdict(raw) != "spam"
                hosts[0].learn(raw, "spam")
                wait_for(lambda raw=raw: daemon.verdict(raw) == "spam", daemon.log)
                postgres.stop()
                assert daemon.verdict(raw) == "spam"
                postgres.start()
            assert PASSWORD not in daemon.log()


def test_a_host_that_is_behind_does_not_take_a_lesson_for_known(hosts):
    one, two = hosts
    one.learn(HAM[0], "spam")
    assert two.learn(HAM[0], "ham") == "relabelled"


def test_a_writer_that_begins_first_and_is_slow_is_not_skipped(hosts, url):
    one, two = hosts
    with Filter(url, copies="three") as three, ThreadPoolExecutor(1) as thread:
        with one._site.update() as update:
            update.forget(run(url, "SELECT identity FROM spamfilter_messages LIMIT 1")[0][0])
            later = thread.submit(two.learn, PROBES[0], "spam")
            three.sync()
            assert sum(three.status().messages.values()) == 120
        assert later.result() == "learned"
        assert_identical(one, two, three)
        assert three.forget(PROBES[0])
        assert sum(three.status().messages.values()) == 119


def test_one_host_refits_while_another_learns(hosts, monkeypatch):
    one, two = hosts
    refit, refits = weighing.refit, []

    def refit_while_two_learns(ledger):
        refits.append(ledger)
        if len(refits) == 1:
            with two._folder.refitting(wait=False) as is_its_turn:
                assert not is_its_turn
            assert two.learn(PROBES[0], "spam") == "learned"
            assert two.classify(PROBES[0]).verdict == "spam"
        return refit(ledger)

    monkeypatch.setattr(weighing, "refit", refit_while_two_learns)
    teach(one, spam=mails("spam", 40, first=200))
    assert_identical(one, two)
    assert two.status().messages == {"ham": 60, "spam": 101}


def test_with_the_database_down_hosts_classify_and_later_catch_up(hosts, postgres):
    one, two = hosts
    two.learn(PROBES[0], "spam")
    before = one.classify(PROBES[0])
    postgres.stop()
    try:
        assert one.classify(PROBES[0]) == before
        assert report("classify", stdin=PROBES[0])["log_odds"] == before.log_odds
        with pytest.raises(ModelError, match="cannot use the database"):
            one.learn(PROBES[1], "ham")
        assert_one_line_error(spamfilter("train", "--ham", "-", stdin=PROBES[1]), 69, "refused")
        assert_one_line_error(status := spamfilter("status"), 69, "refused")
        assert b"60 ham and 60 spam" in status.stdout
        assert spamfilter("filter", "--copies", "new", stdin=HAM[0]).stdout.startswith(
            b"X-Spamfilter: error"
        )
    finally:
        postgres.start()
    assert two.learn(PROBES[1], "ham") == "learned"
    assert report("status")["messages"] == {"ham": 61, "spam": 61}
    assert_identical(one, two)


def test_a_host_further_behind_than_the_history_fetches_everything(hosts, url):
    one, two = hosts
    one.forget(HAM[0])
    assert run(url, "SELECT features FROM spamfilter_messages WHERE label IS NULL") == [(b"",)]
    run(url, "UPDATE spamfilter_commits SET made_at = now() - interval '31 days'")
    one.learn(PROBES[0], "ham")
    assert run(url, "SELECT count(*) FROM spamfilter_messages") == [(120,)]
    assert_identical(one, two)
    assert not two.forget(HAM[0])


def test_hosts_follow_a_database_that_went_back_in_time(hosts, url):
    one, two = hosts
    names = [f"spamfilter_{name}" for name in ("commits", "messages", "states")]
    run(url, "".join(f"CREATE TABLE old_{n} AS TABLE {n};" for n in names))
    one.learn(PROBES[0], "spam")
    run(url, "".join(f"TRUNCATE {n}; INSERT INTO {n} TABLE old_{n};" for n in names))
    two.learn(PROBES[1], "ham")
    assert_identical(one, two)
    assert one.status().messages == {"ham": 61, "spam": 60}


@pytest.mark.usefixtures("hosts")
def test_the_hook_loads_no_database_library():
    command = [sys.executable, "-X", "importtime", "-m", "spamfilter", "filter"]
    done = subprocess.run(command, input=SPAM[0], capture_output=True, check=True)
    assert done.stdout.startswith(b"X-Spamfilter: spam")
    assert b"psycopg" not in done.stderr


@pytest.mark.parametrize(
    ("password", "rest", "code"),
    [
        (PASSWORD, "", 0),
        ("", f"?password={PASSWORD}", 0),
        ("staple", "", 69),
        ("st%aple-staple", "", 78),
        ("x@staple", "", 78),
        ("x/staple", "", 78),
        ("x#?staple", "", 69),
        (PASSWORD, "?nonsense", 78),
    ],
)
def test_a_password_is_never_printed(url, password, rest, code):
    done = spamfilter("status", "--model", url.replace(PASSWORD, password) + rest)
    assert done.returncode == code
    assert b"staple" not in done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(4))
def test_young_hosts_agree_after_any_changes(url, seed):
    chance, pool = random.Random(seed), HAM[:10] + SPAM[:10]
    with Filter(url) as one, Filter(url, copies="two") as two:
        for _ in range(40):
            host, raw = chance.choice([one, two]), chance.choice(pool)
            label = chance.choice(["ham", "spam", None])
            host.learn(raw, label) if label else host.forget(raw)
            host.verify()
        assert_identical(one, two)


def test_a_copy_outlives_an_emptied_database_and_can_fill_it_again(hosts, url):
    one, two = hosts
    before = results(one, PROBES)
    run(url, "DROP TABLE spamfilter_commits, spamfilter_messages, spamfilter_states")
    assert_one_line_error(spamfilter("train", "--ham", "-", stdin=PROBES[0]), 69, "lost its model")
    assert_one_line_error(export := spamfilter("export"), 69, "lost its model")
    assert spamfilter("import", stdin=export.stdout).returncode == 0
    assert_identical(one, two)
    assert results(two, PROBES) == before
