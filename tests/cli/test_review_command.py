import json
import os
import subprocess
import termios
from pathlib import Path

import pytest
from dialogues import Dialogue
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from support import (
    DATA,
    as_mbox,
    assert_one_line_error,
    folder,
    maildir,
    mails,
    report,
    spamfilter,
    write,
)

from spamfilter import Filter
from spamfilter.cli.dialogue import card

HAM, SPAM = mails("ham", 4), mails("spam", 4)


def held(*options):
    return tuple(report("status", *options)["messages"].values())


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize("user", [(), ("--user", "pat")])
def test_each_key_is_durable_at_once_and_undo_takes_it_back(user):
    with Dialogue(folder("mail", HAM + SPAM), *user) as dialogue:
        first = dialogue.field("Source")
        assert "Learned as spam." in dialogue.press("s")
        assert held(*user) == (0, 1)
        second = dialogue.field("Source")
        dialogue.press("k")
        dialogue.press("H")
        assert held(*user) == (1, 1)
        dialogue.press("u")
        dialogue.press("u")
        assert (dialogue.field("Source"), held(*user)) == (second, (0, 1))
        dialogue.press("u")
        assert dialogue.field("Source") == first != second
        dialogue.press("h")
        dialogue.process.kill()
    assert held(*user) == (1, 0)
    assert held() == ((0, 0) if user else (1, 0))


def test_a_question_shows_the_sender_the_subject_the_opening_and_the_clues():
    with Dialogue(DATA / "spam/pharmacy.eml") as dialogue:
        raw = (DATA / "spam/pharmacy.eml").read_bytes()
        assert dialogue.field("From").encode() in raw
        assert dialogue.field("Subject").encode() in raw
        assert dialogue.shown.count("\n  | ") > 1
        assert "viagra" in dialogue.field("For spam")
        assert dialogue.shown.count("\n") <= 24


def test_the_last_answer_can_be_undone_and_the_terminal_is_left_as_it_was():
    with Dialogue(write("one.eml", HAM[0])) as dialogue:
        assert "nothing more to ask" in dialogue.press("s")
        dialogue.press("u")
        dialogue.press("h")
        assert "Learned 1 ham and 0 spam; 0 skipped." in dialogue.press("q")
        assert dialogue.process.wait() == 0
        assert termios.tcgetattr(dialogue.terminal) == dialogue.mode_before
    with Dialogue("one.eml") as again:
        assert "nothing to ask" in again.shown
        assert again.process.wait() == 0


def test_ctrl_c_keeps_the_answers_and_restores_the_terminal():
    with Dialogue(folder("mail", HAM)) as dialogue:
        dialogue.press("h")
        assert "Learned 1 ham" in dialogue.press("\x03")
        assert dialogue.process.wait() == 130
        assert termios.tcgetattr(dialogue.terminal) == dialogue.mode_before


def test_a_home_key_or_a_paste_is_no_answer():
    with Dialogue(folder("mail", HAM)) as dialogue:
        for typed in ("\x1b[H", "\x1bOS", "shs", "x"):
            assert dialogue.press(typed).startswith("[s]pam")
    assert held() == (0, 0)


def test_mail_may_come_on_stdin_and_the_summary_go_to_a_pipe():
    with (
        write("mbox", as_mbox(HAM)).open("rb") as mbox,
        Dialogue("-", "--json", stdin=mbox, stdout=subprocess.PIPE) as dialogue,
    ):
        for key in "h q":
            dialogue.press(key)
        assert json.load(dialogue.process.stdout) == {
            "learned": {"ham": 1, "spam": 0},
            "skipped": 1,
            "messages": {"ham": 1, "spam": 0},
        }


def test_of_a_maildir_it_asks_about_neither_discarded_nor_sent_mail():
    maildir("Maildir", HAM[:1])
    maildir("Maildir/.Junk", SPAM[:1])
    maildir("Maildir/.Trash", SPAM[1:2])
    maildir("Maildir/.Sent", HAM[1:2])
    maildir("Maildir/.Work", HAM[2:3], flags="ST")
    asked = set()
    with Dialogue("Maildir") as dialogue:
        while "Source" in dialogue.shown:
            asked.add(Path(dialogue.field("Source")).read_bytes())
            dialogue.press("k")
    assert asked == {HAM[0], SPAM[0]}


def test_mail_cannot_send_control_codes():
    codes = "\x1b[2J\x1b]0;title\x07\x9b31m\x08\u202e"
    raw = (
        f"From: {codes} <a@example.org>\nSubject: =?utf-8?q?=1B[2J=0D=0A[s]pam?=\nDate: {codes}\n"
        f"Content-Type: text/plain; charset=utf-8; name={codes}\n\n{codes} viagra\r{codes}\n"
    )
    write(os.fsdecode(b"mail/\x1b[2J\xff.eml"), raw.encode())
    with Dialogue("mail") as dialogue:
        assert r"\x1b[2J" in dialogue.field("Subject")
        assert dialogue.shown.replace("\r\n", "").isprintable()


@pytest.fixture(scope="module")
def explanation(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("empty")) as model:
        return model.explain(SPAM[0])


@given(st.text("a 語\x1b\n\u200b", max_size=30), st.integers(1, 40), st.integers(40, 120))
def test_no_text_outgrows_the_screen_or_hides_the_address(explanation, text, times, columns):
    name = text.replace("\n", "") * times
    raw = f"From: {name} <a@evil.example>\nSubject: {name}\n\n{text * times}".encode()
    lines = list(card(text * times, raw, explanation, columns))
    assert len(lines) <= 20
    assert all(line.isprintable() and cell_len(line) <= columns for line in lines)
    assert any(line.endswith("<a@evil.example>") for line in lines)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["one.eml"], 64, "on a terminal"),
        (["absent"], 66, "cannot read absent"),
        (["one.eml", "imap://me@localhost"], 64, "on its own"),
        (["one.eml", "--skip", "Junk"], 64, "--skip"),
    ],
)
def test_piped_keys_and_other_mistakes_teach_nothing(location, arguments, code, cause):
    write("one.eml", HAM[0])
    assert_one_line_error(spamfilter("review", *arguments, stdin=b"s"), code, cause)
    assert not location.exists()
