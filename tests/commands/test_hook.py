import re
import resource
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMMAND, DATA, ENVELOPE, assert_one_line_error, spamfilter, write

from spamfilter.mail.header import splice

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
HAM = (DATA / "ham/patch.eml").read_bytes()
OURS = b"X-Spamfilter: ours"


def spliced(raw):
    return splice(raw, [OURS.decode()], replacing=["X-Spamfilter"])


@pytest.fixture
def default_model(monkeypatch):
    """Only a model that was named is reported as missing."""
    monkeypatch.delenv("SPAMFILTER_MODEL")


@pytest.mark.parametrize("envelope", [b"", ENVELOPE])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.usefixtures("default_model")
def test_the_output_is_the_input_with_one_header(envelope, ending):
    message = SPAM.replace(b"\n", ending) + b"\xff\0 no final newline"
    done = spamfilter("filter", stdin=envelope + message)
    field = rb"X-Spamfilter: spam; probability=[01]\.\d{3}; log-odds=\d+\.\d\d"
    assert re.fullmatch(re.escape(envelope) + field + ending + re.escape(message), done.stdout)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"x-SPAMFILTER : ham;\n\tfolded\nTo: a\nX-Spamfilter:ham\n\nb", b"%b\nTo: a\n\nb"),
        (b"To: a\r\nX-Spamfilter: ham\r\n more\r\n\r\nb", b"%b\r\nTo: a\r\n\r\nb"),
        (b"To: a\nnot a field\nX-Spamfilter: ham", b"%b\nTo: a\nnot a field\n"),
        (
            b"X-Spamfilter-Note: a\n\nX-Spamfilter: b\n",
            b"%b\nX-Spamfilter-Note: a\n\nX-Spamfilter: b\n",
        ),
        (b"\nX-Spamfilter: in the body\n", b"%b\n\nX-Spamfilter: in the body\n"),
        (b" ; ham\nTo: a\n\n", b" ; ham\n%b\nTo: a\n\n"),
        (b"From : a@example.org\n\n", b"%b\nFrom : a@example.org\n\n"),
    ],
)
def test_forged_copies_go_and_nothing_else(raw, expected):
    assert spliced(raw) == expected % OURS


PIECES = st.sampled_from([b"\n", b"\r\n", b"\r", b" ", b"From ", b"To: a", b"\xef\xbb\xbf"])


@given(st.lists(PIECES | st.binary(max_size=6)).map(b"".join))
def test_any_bytes_are_preserved(raw):
    assert re.sub(rb"(?m)^" + OURS + rb"\r?\n", b"", spliced(raw), count=1) == raw


@settings(max_examples=10)
@given(st.lists(PIECES | st.binary(max_size=50), min_size=1).map(b"".join).filter(bool))
@pytest.mark.usefixtures("default_model")
def test_the_command_preserves_any_bytes(raw):
    done = spamfilter("filter", stdin=raw)
    assert re.sub(rb"(?m)^X-Spamfilter: \w+; .*\n", b"", done.stdout, count=1) == raw
    assert (done.returncode, done.stderr) == (0, b"")


def test_subjects_and_other_filters_verdicts_are_left_alone():
    raw = b"Subject: Re: ***SPAM*** one\nX-Spam-Status: No, tests=BAYES_00\n" + SPAM
    assert spamfilter("filter", stdin=raw).stdout.split(b"\n", 1)[1] == raw


def test_the_spam_flag_is_an_option_and_its_forgeries_go_with_it():
    forged = b"X-Spam-Flag: YES\n" + HAM
    assert spamfilter("filter", stdin=forged).stdout.endswith(forged)
    assert b"X-Spam-Flag" not in spamfilter("filter", "--spam-flag", stdin=forged).stdout
    assert b"\nX-Spam-Flag: YES\n" in spamfilter("filter", "--spam-flag", stdin=SPAM).stdout


@pytest.fixture(params=["damaged", "TOML", "--spam-cutoff", "--misspelt", "broken library"])
def fault(request, location, monkeypatch):
    """Break something. Gives the words to expect in the log, and the arguments to pass."""
    cause = request.param
    if cause == "damaged":
        write(location / "ledger.sqlite3", b"not a database" * 100)
    elif cause == "TOML":
        write("home/.config/spamfilter/config.toml", b"model = = 1")
    elif cause == "broken library":
        write("site/numpy.py", b"raise ImportError('broken library')")
        monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    return cause, [f"{cause}=high"] if cause.startswith("--") else []


def test_a_fault_delivers_the_message_marked_or_defers_it(fault):
    cause, arguments = fault
    delivered = spamfilter("filter", *arguments, stdin=b"X-Spamfilter: ham\n" + HAM)
    assert delivered.stdout == b"X-Spamfilter: error\n" + HAM
    assert_one_line_error(delivered, 0, cause)
    deferred = spamfilter("filter", *arguments, "--on-error", "defer", stdin=HAM)
    assert deferred.stdout == b""
    assert_one_line_error(deferred, 75, cause)


def test_empty_input_is_an_error():
    done = spamfilter("filter")
    assert done.stdout == b""
    assert_one_line_error(done, 65, "standard input is empty")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.usefixtures("default_model")
def test_partial_output_never_exits_zero(monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with open("out", "wb") as output:
        done = subprocess.run(
            [*COMMAND, "filter"],
            input=HAM,
            stdout=output,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
            check=False,
        )
    assert_one_line_error(done, 75, "cannot write the message")


def test_a_named_model_that_is_missing_is_reported(location):
    done = spamfilter("filter", stdin=HAM)
    assert done.stdout.startswith(b"X-Spamfilter: ham;")
    assert f"{location} does not exist" in done.stderr.decode()
