"""`spamfilter-bogo`, called as bogofilter's callers do."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.host import delivered, program
from support import DATA, ENVELOPE, as_mbox, maildir, mails, spamfilter, teach, write

from spamfilter import Cutoffs, Filter
from spamfilter.cli.bogo.output import header_line, passed_through

BOGO = Path(sys.executable).with_name("spamfilter-bogo")
SPAM, HAM = (DATA / "spam/pharmacy.eml"), (DATA / "ham/patch.eml")
FIELD = rb"X-Bogosity: %b, tests=bogofilter, spamicity=[01]\.\d{6}, version=[\d.]+"


def bogo(*arguments, stdin=b"", **options):
    how = {"input": stdin, "capture_output": True, "timeout": 120} | options
    return subprocess.run([BOGO, *arguments], check=False, **how)


def counts(location):
    with Filter(location) as model:
        return tuple(model.status().messages.values())


def test_the_exit_code_is_the_verdict():
    assert bogo("--unicode=yes", stdin=SPAM.read_bytes()).returncode == 0
    silent = bogo("-I", HAM)
    assert (silent.returncode, silent.stdout) == (1, b"")
    assert bogo("-o", "1,0.000001", "-I", HAM).returncode == 2
    assert bogo("-o", "1,0", "-I", SPAM).returncode == 1
    assert bogo("-e", "-I", HAM).returncode == 0
    assert bogo("-V").stdout.startswith(b"spamfilter-bogo version ")


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("-v", FIELD % b"Ham"),
        ("-t", rb"H 0\.\d{6}"),
        ("-T", rb"H [-.\de]+"),
        ("-TT", rb"0\.\d{16}"),
    ],
)
def test_the_forms_of_output(option, line):
    assert re.fullmatch(line + b"\n", bogo(option, "-I", HAM).stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--no-such-option"],
        ["-sn"],
        ["-ps"],
        ["-o", "x"],
        ["-p", "--spam-header-name=Subject", "-I", HAM],
        ["-p", "--spam-header-name=X-Spam: no\nTo", "-I", HAM],
        [HAM],
        ["-pe"],
        ["-pe", "-I", "missing"],
        ["-s", "-B", "missing"],
        ["-pe", "-d", "missing", "-I", HAM],
        ["-pe", "-d", "damaged", "-I", HAM],
        ["-p", "-I", HAM, "-O", "/dev/full"],
        ["-p", "-I", "damaged/ledger.sqlite3", "-O", "damaged/ledger.sqlite3"],
    ],
    ids=str,
)
def test_any_failure_exits_3(arguments):
    write("damaged/ledger.sqlite3", b"not a database" * 100)
    done = bogo(*arguments)
    assert (done.returncode, done.stdout) == (3, b"")
    assert b"; " in done.stderr.splitlines()[-1]
    assert b"Traceback" not in done.stderr


def test_a_broken_installation_exits_3():
    write("broken/numpy.py", b"raise ImportError")
    assert bogo("-I", HAM, env=os.environ | {"PYTHONPATH": "broken"}).returncode == 3


def test_registering_counts_once_and_corrections_move_the_message(location):
    [raw] = mails("spam", 1)
    assert b"does not exist" in bogo(stdin=raw).stderr
    steps = [("-s", (0, 1)), ("--register-spam", (0, 1)), ("-Sn", (1, 0)), ("-Ns", (0, 1))]
    for option, expected in steps:
        assert bogo(option, stdin=raw).returncode == 0
        assert counts(location) == expected
    judged = bogo(stdin=raw)
    assert (judged.returncode, judged.stderr) == (0, b"")
    bogo("-S", stdin=raw)
    bogo("-n", stdin=as_mbox(mails("ham", 3)))
    bogo("-s", "-b", stdin=b"%b\n" % bytes(SPAM))
    assert counts(location) == (3, 1)


def test_the_starters_guesses_are_not_learned(location):
    for path, code in ((SPAM, 0), (HAM, 1)):
        done = bogo("-u", "-o", "0.5,0.5", "-I", path)
        assert done.returncode == code
        assert b"-u learns nothing yet" in done.stderr
    assert counts(location) == (0, 0)


def test_a_trained_model_learns_its_verdict_which_yields_to_the_users_label(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 20), spam=mails("spam", 20))
    assert bogo("-u", "-o", "0,0", "-I", SPAM).stderr == b""
    assert counts(location) == (20, 21)
    bogo("-Sn", "-I", SPAM)
    assert bogo("-u", "-o", "0,0", "-I", SPAM).returncode == 0
    assert counts(location) == (21, 20)


@pytest.mark.parametrize("options", [[], ["--spam-header-name=X-Spam-Status"]])
def test_what_it_marked_itself_is_not_learned_from_junk(location, options):
    own, inherited, missed = mails("spam", 3)
    marked = bogo("-p", "-o", "0,0", *options, stdin=own).stdout
    bogofilters = b"X-Bogosity: Spam, tests=bogofilter, spamicity=1.000000, version=1.2.5\n"
    maildir("Maildir/.Junk", [marked, bogofilters + inherited, missed])
    spamfilter("train", "Maildir/.Junk")
    assert counts(location) == (0, 2)
    with Filter(location) as model:
        assert not model.forget(own)


@pytest.fixture
def wordlists(monkeypatch):
    """The folder that bogofilter left behind, still named by its variable."""
    monkeypatch.delenv("SPAMFILTER_MODEL")
    folder = write("bogofilter/wordlist.db", b"Berkeley").parent.absolute()
    monkeypatch.setenv("BOGOFILTER_DIR", str(folder))
    return folder


def test_bogofilters_folder_does_not_hide_the_trained_model(wordlists):
    spamfilter("train", "--spam", HAM)
    judged = bogo("-I", HAM)
    assert (judged.returncode, judged.stderr) == (0, b"")
    bogo("-n", "-I", SPAM)
    assert counts(Path.home() / ".local/share/spamfilter") == (1, 1)
    assert counts(wordlists) == (0, 0)


def test_a_model_in_bogofilters_folder_is_used_but_never_in_silence(wordlists, monkeypatch):
    remedy = b"set SPAMFILTER_MODEL=%b " % bytes(wordlists)
    assert remedy in bogo("-s", "-I", HAM).stderr
    spamfilter("train", "--ham", HAM)
    judged = bogo("-I", HAM)
    assert judged.returncode == 0
    assert remedy in judged.stderr
    monkeypatch.setenv("SPAMFILTER_MODEL", str(wordlists))
    judged = bogo("-I", HAM)
    assert (judged.returncode, judged.stderr) == (0, b"")


def test_the_caller_can_name_the_field():
    name, raw = "--spam-header-name=X-Spam-Status", b"x-spam-status: Ham\n" + SPAM.read_bytes()
    field = (FIELD % b"Spam").replace(b"X-Bogosity", b"X-Spam-Status") + b"\n"
    assert re.subn(field, b"", bogo("-p", name, stdin=raw).stdout) == (SPAM.read_bytes(), 1)
    assert re.fullmatch(field, bogo("-v", name, stdin=raw).stdout)


def test_a_query_prints_the_settings_in_force(location):
    done = bogo("-Q", "-o", "0.9,0.1", "--user-config-file=/dev/null", "--token-count=15")
    assert (done.returncode, done.stderr) == (0, b"")
    shown = dict(re.findall(r"(?m)^(\S+) += (\S+)", done.stdout.decode()))
    assert (shown["spam_cutoff"], shown["ham_cutoff"]) == ("0.900000", "0.100000")
    assert (shown["spam-header-name"], shown["bogofilter-dir"]) == ("X-Bogosity", str(location))
    ignored = bogo("-QQ", "--user-config-file", write("bogofilter.cf", b"spam_cutoff=0.5"))
    assert ignored.returncode == 0
    assert b"bogofilter.cf is not read" in ignored.stderr


def test_claws_mail_gets_one_whole_line_for_each_path():
    pasted = write("1", ENVELOPE + SPAM.read_bytes() + b"\n" + ENVELOPE + b"Subject: pasted\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([BOGO, "-T", "-b"], **pipes) as process:
        for path, letter in ((pasted, b"S"), (Path("missing"), b"U"), (HAM, b"H")):
            process.stdin.write(bytes(path) + b"\n")
            line = process.stdout.read(1000)
            assert re.fullmatch(rb"%b %b \S+\n" % (re.escape(bytes(path)), letter), line)
    assert process.returncode == 3


def test_batches_end_with_the_last_verdict():
    raws = [SPAM.read_bytes(), HAM.read_bytes() + b"From here on\n"]
    done = bogo("-T", "-B", maildir("box", raws))
    assert [line.split()[1] for line in done.stdout.splitlines()] == [b"S", b"H"]
    assert done.returncode == 1
    tagged = bogo("-M", "-p", stdin=as_mbox(raws)).stdout
    assert re.subn(FIELD % rb"\w+" + b"\n", b"", tagged) == (as_mbox(raws), 2)


@given(
    st.sampled_from([b"", ENVELOPE]),
    st.sampled_from([b"", b"x-bogosity: Ham,\n\tfolded\n"]),
    st.sampled_from([b"\n", b"\r\n"]),
    st.binary(),
)
def test_the_field_ends_the_header_and_nothing_else_changes(envelope, forged, ending, body):
    result = Cutoffs().decide(9)
    before = (envelope + b"Subject: hi\n").replace(b"\n", ending)
    tagged = passed_through(before + forged + ending + body, result, "X-Bogosity")
    assert tagged == before + header_line(result, "X-Bogosity").encode() + ending + ending + body


def test_the_field_is_not_glued_to_an_unfinished_line():
    lines = passed_through(b"Subject: hi", Cutoffs().decide(9), "X-Bogosity").splitlines()
    assert b"Subject: hi" in lines
    assert len(lines) == 2


def test_bogofilters_procmail_recipe(tmp_path):
    recipe = f":0fw\n| {BOGO} -u -e -p\n\n:0\n* ^X-Bogosity: Spam, tests=bogofilter\njunk/\n"
    rules = write(tmp_path / "rules", f"HOME={tmp_path}\n{recipe}".encode())
    for path in (SPAM, HAM):
        command = [program("procmail"), "-m", f"MAILDIR={tmp_path}", "DEFAULT=inbox/", rules]
        subprocess.run(command, input=path.read_bytes(), check=True)
    for name, word in (("junk", b"Spam"), ("inbox", b"Ham")):
        [raw] = delivered(name)
        assert re.search(FIELD % word + b"\n\n", raw)
