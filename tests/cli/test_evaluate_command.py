import gzip
import json
import os
import signal
import subprocess
import sys
import time
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser
from support import COMMAND, as_mbox, folder, in_spamassassins_report, maildir, mails, write

from spamfilter import Cutoffs, Filter
from spamfilter.cli import app
from spamfilter.errors import SpamfilterError
from spamfilter.evaluation.metrics import measure
from spamfilter.evaluation.protocols import MESSAGES_WORTH_WORKERS

HAM, SPAM = mails("ham", 30), mails("spam", 25)
FOLDERS = ("--ham", "ham", "--spam", "spam")


@pytest.fixture(autouse=True)
def scratch(tmp_path, location, monkeypatch):
    """The folder for temporary files, which must end up empty, as the model must stay absent."""
    folder(tmp_path / "ham", HAM)
    folder(tmp_path / "spam", SPAM)
    path = tmp_path / "scratch"
    path.mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr("tempfile.tempdir", str(path))
    yield path
    assert not list(path.iterdir())
    assert not location.exists()


@pytest.fixture
def evaluate(capsys):
    """Run in this process, as importing scikit-learn takes longer than most of these tests."""

    def run(*arguments, code=0):
        assert app.run(["evaluate", *arguments]) == code
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run


def test_an_index_gives_the_figures_of_a_replay_through_the_filter(evaluate):
    pairs = [
        p for both in zip(HAM, SPAM, strict=False) for p in zip(("ham", "spam"), both, strict=True)
    ]
    pairs += [pairs[0], ("spam", as_mbox(mails("spam", 2, first=90)))]
    for number, (_, raw) in enumerate(pairs):
        write(f"corpus/my data/{number}", raw if number else gzip.compress(raw))
    lines = "".join(f"{label} ../my data/{n}\r\n" for n, (label, _) in enumerate(pairs))
    write("corpus/full/index", BOM_UTF8 + lines.encode() + b"\r\n")
    scores = []
    with Filter("own", starter=False) as model:
        for label, raw in pairs:
            scores.append(model.classify(raw).log_odds)
            model.learn(raw, label)
    is_spam = np.array([label == "spam" for label, _ in pairs])
    expected = measure(is_spam, np.array(scores), Cutoffs())

    found = evaluate("--index", "corpus/full/index", "--json", "--compare", "method=bernoulli")
    assert (found["order"], found["duplicates"], found["warm_up"]) == ("index", 1, 40)
    for name in ("confusion", "log_loss", "one_minus_roca_percent", "calibration_error"):
        assert found[name] == getattr(expected, name)
    assert found["cross_check"]["agrees"]


def test_a_maildir_s_misfiled_mail_is_listed_with_advice(evaluate):
    maildir("Maildir", HAM)
    maildir("Maildir/.Junk", SPAM)
    maildir("Maildir/.Trash", mails("spam", 3, first=70))
    write("Maildir/cur/misfiled:2,S", b"Subject: misfiled\n\n" + b"".join(SPAM[:5]))
    text = evaluate("Maildir", "--folds", "5", "--worst", "1")
    assert "31 ham and 25 spam in 5 folds" in text
    assert "Left out: 3 in Trash" in text
    assert "Maildir/cur/misfiled:2,S" in text.partition("Ham that looked most like spam")[2]
    assert "--spam-cutoff 0.95" in text
    assert "agree with scikit-learn" in text


def test_an_unreadable_file_is_counted_and_sets_the_exit_code(evaluate):
    write("ham/picture.eml", b"\x89PNG")
    found = evaluate(*FOLDERS, "--folds", "2", "--json", code=os.EX_DATAERR)
    assert (found["skipped"]["unreadable"], found["messages"]) == (1, {"ham": 30, "spam": 25})


@pytest.mark.parametrize("rival", ["method=weighted, spam-cutoff=1", "rival.toml"])
def test_compared_settings_lie_over_the_current_ones(evaluate, monkeypatch, rival):
    write("rival.toml", b'method = "weighted"\nspam_cutoff = 1\nmodel = "elsewhere"\n')
    monkeypatch.setenv("SPAMFILTER_HAM_CUTOFF", "0.3")
    current = ("--method", "multinomial", "--smoothing", "0.5", "--folds", "2")
    found = evaluate(*FOLDERS, *current, "--compare", rival, "--json")
    test = found["comparison"]
    changes = {"method": "weighted", "smoothing": 1, "spam_cutoff": 1}
    assert test["settings"] == found["settings"] | changes
    assert test["settings"]["ham_cutoff"] == 0.3
    assert test["only_b_wrong"] == found["confusion"]["spam"]["spam"]
    assert test["probability_a_fewer_errors"] > 0.99


def test_equal_settings_are_a_draw(evaluate):
    text = evaluate(*FOLDERS, "--folds", "2", "--compare", "lost_ham_cost=19")
    assert "0.500" in text
    assert "come to the same" in text


@pytest.mark.parametrize("protocol", [(), ("--folds", "3", "--compare", "method=bernoulli")])
def test_the_report_is_private_self_contained_and_keeps_mail_as_text(evaluate, protocol):
    subject = "<script>alert(1)</script> {{ 6 * 7 }} \x1b[2J"
    raw = f"Subject: {subject}\n\n".encode() + SPAM[0].partition(b"\n\n")[2]
    write(os.fsdecode(b"ham/<img src=x>\xff.eml"), raw)
    write("report.html", b"old").chmod(0o644)
    text = evaluate(*FOLDERS, *protocol, "--worst", "99", "--report", "report.html")
    assert Path("report.html").stat().st_mode & 0o777 == 0o600
    page = LexborHTMLParser(Path("report.html").read_text("utf-8"))
    assert not page.css("script, link, [href]")
    assert [image.attributes["src"][:18] for image in page.css("[src]")] == [
        "data:image/svg+xml"
    ] * 4
    for shown in (text, page.body.text()):
        assert subject.replace("\x1b", "\\x1b") in shown
        assert "ham/<img src=x>\\udcff.eml" in shown


def test_a_report_does_not_change_the_figures(evaluate):
    arguments = (*FOLDERS, "--folds", "2", "--json")
    assert evaluate(*arguments) == evaluate(*arguments, "--report", "report.html")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ((), 64, "nothing to measure"),
        (("--index", "index", "--ham", "ham"), 64, "its own mail"),
        (("ham/0000.eml",), 64, "cannot tell"),
        ((*FOLDERS, "--folds", "1"), 64, "--folds"),
        (("--ham", "ham"), 65, "30 ham and 0 spam"),
        (("--ham", "ham", "--spam", "spam/0000.eml"), 65, "at least 10"),
        (("--ham", "ham", "--spam", "ham"), 65, "60 repeated or under both labels"),
        ((*FOLDERS, "--folds", "26"), 65, "26 folds"),
        (("--ham", "ham", "--spam", "absent"), 66, "absent"),
        (("--index", "absent"), 66, "absent"),
        (("--index", "index"), 66, "line 2 of index"),
        (("--index", "ham/0000.eml"), 65, "line 1 of"),
        ((*FOLDERS, "--compare", "starter=no"), 78, "cannot be compared"),
        ((*FOLDERS, "--compare", "method=best"), 78, "in --compare"),
        ((*FOLDERS, "--compare", "smoothing=2"), 78, "takes no smoothing"),
        ((*FOLDERS, "--compare", "absent.toml"), 78, "another --compare"),
        # With too little mail, to show that the report is checked first.
        (("--ham", "ham", "--report", "absent/report.html"), 74, "cannot write the report"),
        (("--ham", "ham", "--report", "spam"), 74, "not a file"),
        (("--index", "index", "--report", "./index"), 64, "would replace"),
    ],
)
def test_refusals_name_the_cause_and_the_remedy(arguments, code, cause):
    write("index", b"ham ham/0000.eml\nspam absent.eml\n")
    with pytest.raises(SpamfilterError, match=f"{cause}.*; |; .*{cause}") as refusal:
        app.run(["evaluate", *arguments])
    assert refusal.value.exit_code == code


def test_a_missing_extra_is_named_before_the_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SpamfilterError, match="needs matplotlib; install the report extra"):
        app.run(["evaluate", "--ham", "absent", "--report", "report.html"])


def heed_signals():
    """Tests that run in the background, or under nohup, inherit these as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def start_with_workers(*arguments):
    folder("ham", mails("ham", MESSAGES_WORTH_WORKERS))
    return subprocess.Popen(
        [*COMMAND, "evaluate", *FOLDERS, "--jobs", "2", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=heed_signals,  # noqa: PLW1509
    )


def test_workers_give_the_same_figures(evaluate):
    with start_with_workers("--folds", "2", "--json") as process:
        alone = evaluate(*FOLDERS, "--folds", "2", "--jobs", "1", "--json")
        assert json.loads(process.communicate(timeout=120)[0]) == alone


@pytest.mark.parametrize(
    ("number", "send", "protocol"),
    [
        (signal.SIGHUP, os.killpg, ()),
        (signal.SIGINT, os.killpg, ("--folds", "20")),
        (signal.SIGTERM, os.kill, ("--folds", "20")),
    ],
)
def test_a_signal_leaves_no_mail_behind(scratch, number, send, protocol):
    with start_with_workers(*protocol) as process:
        while not any("ledger.sqlite3" in names for _, _, names in os.walk(scratch)):
            assert process.poll() is None
            time.sleep(0.01)
        assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
        send(process.pid, number)
        assert process.communicate(timeout=120) == (b"", b"")
    assert process.returncode == 128 + number


def test_the_present_filter_is_set_beside_ours_and_gives_nothing_away(evaluate):
    plain = evaluate(*FOLDERS, "--json", "--folds", "3")
    assert plain["present_filter"] is None

    passed = b"X-Spam-Status: No, score=0.1 required=5.0 tests=NONE\n"
    ham = [in_spamassassins_report(HAM[0]), *(passed + raw for raw in HAM[1:])]
    spam = [*(passed + raw for raw in SPAM[:5]), *map(in_spamassassins_report, SPAM[5:])]
    folder(Path("marked/ham"), ham)
    folder(Path("marked/spam"), spam)
    marked = ("--ham", "marked/ham", "--spam", "marked/spam", "--folds", "3")
    found = evaluate(*marked, "--json")
    assert found["log_loss"] == plain["log_loss"]
    present = found["present_filter"]
    assert present["filters"] == {"SpamAssassin": 55}
    assert present["confusion"] == {
        "ham": {"ham": 29, "unsure": 0, "spam": 1},
        "spam": {"ham": 5, "unsure": 0, "spam": 20},
    }
    assert present["spam_not_called_spam"]["rate"] == 0.2
    assert present["ours"]["confusion"] == found["confusion"]
    our_errors = found["ham_called_spam"]["count"] + found["spam_not_called_spam"]["count"]
    assert present["only_a_wrong"] - present["only_b_wrong"] == our_errors - 6

    text = evaluate(*marked, "--report", "report.html")
    for shown in (text, LexborHTMLParser(Path("report.html").read_text()).text()):
        assert "55 from SpamAssassin" in shown
        assert "Folders that it sorted favour it" in shown
        assert "Probability of fewer errors" in shown
