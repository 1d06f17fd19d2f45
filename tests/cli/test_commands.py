import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from support import (
    COMMAND,
    DATA,
    as_mbox,
    assert_one_line_error,
    folder,
    mails,
    report,
    spamfilter,
    sql,
    write,
)

from spamfilter import Filter, __version__

SPAM, HAM = DATA / "spam/pharmacy.eml", DATA / "ham/patch.eml"


def test_classify_gives_what_the_api_gives(location):
    with Filter(location) as model:
        result = model.classify(SPAM.read_bytes())
    assert report("classify", stdin=SPAM.read_bytes()) == {
        "source": "-",
        "verdict": "spam",
        "probability": result.probability,
        "log_odds": result.log_odds,
    }


def test_only_check_turns_spam_into_an_exit_code():
    runs = [(SPAM,), ("--check", HAM), ("--check", SPAM, HAM), ("--check", "--", SPAM)]
    assert [spamfilter("classify", *arguments).returncode for arguments in runs] == [0, 0, 1, 1]


def test_workers_give_the_same_answers_in_input_order():
    ham, spam = write("ham", as_mbox(mails("ham", 300))), write("spam", as_mbox(mails("spam", 100)))
    outputs = set()
    for jobs in (1, 3):
        options = ("--jobs", jobs, "--model", f"model{jobs}")
        report("train", "--ham", ham, "--spam", spam, *options)
        outputs.add(spamfilter("classify", "--json", ham, *options).stdout)
    [output] = outputs
    sources = [json.loads(line)["source"] for line in output.splitlines()]
    assert sources == [f"ham:{number}" for number in range(1, 301)]


def test_a_file_name_cannot_steer_the_terminal():
    write(os.fsdecode(b"mail/a\x1b[2J\nb\xff"), HAM.read_bytes())
    assert spamfilter("classify", "mail").stdout.endswith(rb"  mail/a\x1b[2J\nb\udcff" + b"\n")


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "train", "--ham", folder("ham", mails("ham", 5))]
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Learning" in shown
    assert b"100%" in shown


@pytest.mark.parametrize("command", ["classify", "status", "--help"])
def test_a_closed_pipe_does_not_look_like_spam(command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, command], input=b"text", stdout=writing, stderr=subprocess.PIPE, check=False
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (74, b"")


@pytest.mark.parametrize("command", ["train", "forget", "classify", "filter", "status"])
def test_each_help_has_an_example(command):
    assert f"Example:\n    spamfilter {command}" in spamfilter(command, "--help").stdout.decode()


def test_version_and_completion():
    assert spamfilter("--version").stdout.decode() == f"spamfilter {__version__}\n"
    shell = {
        "_SPAMFILTER_COMPLETE": "complete_bash",
        "COMP_WORDS": "spamfilter f",
        "COMP_CWORD": "1",
    }
    assert spamfilter(env=os.environ | shell).stdout.split() == [b"forget", b"filter"]


@pytest.mark.parametrize("arguments", [(), ("trian",), ("classify", "--jsno"), ("train",)])
def test_bad_usage_gets_one_line(arguments):
    assert_one_line_error(spamfilter(*arguments), 64, "spamfilter: ")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("PRAGMA user_version = 3", "newer than this release"),
        ("UPDATE states SET json = '{}'", "damaged"),
        ("DROP TABLE states", "damaged"),
        (20_000, "damaged"),
        (0, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_and_left_alone(location, harm, cause):
    report("train", "--spam", SPAM)
    ledger = location / "ledger.sqlite3"
    if isinstance(harm, str):
        sql(location, harm)
    else:
        ledger.write_bytes(ledger.read_bytes()[:harm])
    before = ledger.read_bytes()
    for arguments in (("train", "--ham", HAM), ("forget", SPAM), ("classify", HAM), ("status",)):
        assert_one_line_error(spamfilter(*arguments), 65, cause)
    assert ledger.read_bytes() == before


def test_an_unwritable_model_is_named():
    blocked = write("file", b"") / "model"
    assert_one_line_error(spamfilter("train", "--ham", HAM, "--model", blocked), 74, "file/model")


def test_a_url_is_not_taken_for_a_folder_or_echoed():
    done = spamfilter("train", "--ham", HAM, "--model", "mysql://user:secret@localhost/spam")
    assert_one_line_error(done, 78, "URL")
    assert b"secret" not in done.stderr


def test_a_closed_standard_output_is_an_output_error():
    done = spamfilter("classify", stdin=b"Subject: hi\n", preexec_fn=lambda: os.close(1))
    assert_one_line_error(done, 74, "output failed")
