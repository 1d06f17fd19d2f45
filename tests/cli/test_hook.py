import re
import resource
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMMAND, DATA, ENVELOPE, assert_one_line_error, spamfilter, write

from spamfilter.mail.header import splice
from spamfilter.mail.identity import identify

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
HAM = (DATA / "ham/patch.eml").read_bytes()
OURS = b"X-Spamfilter: ours"


def spliced(raw, **where):
    return splice(raw, [OURS.decode()], replacing=["X-Spamfilter"], **where)


@pytest.fixture
def default_model(monkeypatch):
    """Only a model that was named is reported as missing."""
    monkeypatch.delenv("SPAMFILTER_MODEL")


@pytest.mark.parametrize("envelope", [b"", ENVELOPE])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r\r\n"])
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
        (b"X-Spamfilter: ham\rSubject: x\r\rline one\r", b"%b\rSubject: x\r\rline one\r"),
        (b"X-Spamfilter: ham\rSubject: x\r\rline one\n", b"%b\nSubject: x\r\rline one\n"),
        (
            b"To: a\r\r\n\r\r\nX-Spamfilter: b\r\r\n",
            b"%b\r\r\nTo: a\r\r\n\r\r\nX-Spamfilter: b\r\r\n",
        ),
        (b"From a\rX-Spamfilter: ham", b"From a\r%b\r"),
        (b"From a\rX-Spamfilter: ham\nTo: b\n\n", b"From a\n%b\nTo: b\n\n"),
        (b"To: a\rX-Spamfilter: ham\n\nb", b"%b\nTo: a\n\nb"),
        (b"To: a\r\rb\nX-Spamfilter: ham\n\nc", b"%b\nTo: a\r\rb\n\nc"),
        (b"To: a\nCc: b\r\rc\rX-Spamfilter: d\r", b"%b\nTo: a\nCc: b\r\rc\rX-Spamfilter: d\r"),
    ],
)
def test_forged_copies_go_and_nothing_else(raw, expected):
    assert spliced(raw) == expected % OURS


ENDINGS = st.sampled_from([b"\n", b"\r\n", b"\r\r\n", b"\r"])
PIECES = ENDINGS | st.sampled_from([b" ", b"From ", b"To: a", b"\xef\xbb\xbf"])
FORGERIES = st.sampled_from([b"X-Spamfilter: ham", b"x-SPAMFILTER\t:"])
IS_FORGED = re.compile(rb"(?i)x-spamfilter[ \t]*:").match


def without_ours(output):
    """Return what is left of the output, for each ending that our line may have."""
    before, _, after = output.partition(OURS)
    assert before[-1:] in b"\r\n"
    return [before + after.removeprefix(end) for end in (b"\r\r\n", b"\r\n", b"\n", b"\r")]


def sorted_lines(raw):
    """Read line by line, without the product's patterns. Return the honest and the forged."""
    honest, forged = [], []
    cr_ends_lines = in_header = after_lf = True
    is_forged = False
    for text, ending in re.findall(rb"([^\r\n]*)(\r*\n|\r|\Z)", raw):
        if not text:
            cr_ends_lines = False
            in_header &= not (after_lf and ending.endswith(b"\n"))
        if not (is_forged and text.startswith((b" ", b"\t"))):
            is_forged = in_header and (after_lf or cr_ends_lines or is_forged) and IS_FORGED(text)
        (forged if is_forged else honest).append(text)
        after_lf = ending.endswith(b"\n")
    return list(filter(None, honest)), forged


@settings(max_examples=1_000)
@given(st.lists(PIECES | FORGERIES | st.binary(max_size=3)).map(b"".join), st.booleans())
def test_for_any_bytes_the_output_is_the_input_less_forgeries_plus_ours(raw, at_end):
    honest, forged = sorted_lines(raw)
    output = spliced(raw, at_end=at_end)
    lines = re.findall(rb"[^\r\n]+", output)
    lines.remove(OURS)
    assert lines == honest
    assert [line for line in sorted_lines(output)[1] if IS_FORGED(line)] in ([OURS], [])
    if not forged:
        assert raw in without_ours(output)


@given(ENDINGS, st.lists(FORGERIES | st.just(b"To: a"), max_size=4), st.lists(FORGERIES | PIECES))
def test_in_each_line_ending_the_body_and_the_identity_stay(ending, fields, pieces):
    body = b"".join(pieces).replace(b"\n", ending)
    raw = ending.join([b"Subject: s", *fields, b"", body])
    kept = [b"Subject: s", *(field for field in fields if not IS_FORGED(field))]
    assert spliced(raw) == ending.join([OURS, *kept, b"", body])
    assert spliced(raw, at_end=True) == ending.join([*kept, OURS, b"", body])
    assert identify(spliced(raw)) == identify(raw)


@settings(max_examples=10)
@given(st.lists(PIECES | st.binary(max_size=50), min_size=1).map(b"".join).filter(bool))
@pytest.mark.usefixtures("default_model")
def test_the_command_preserves_any_bytes(raw):
    done = spamfilter("filter", stdin=raw)
    assert raw in without_ours(re.sub(rb"X-Spamfilter: \w+; [ -~]*", OURS, done.stdout))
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
