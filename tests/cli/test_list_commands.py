"""`allow`, `block` and `users`, and what the other commands make of a rule's verdict."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import assert_one_line_error, maildir, mails, report, sent_by, spamfilter, teach, write

from spamfilter import BadEntryError, Filter, Rule
from spamfilter.cli import entries
from spamfilter.mail.gtube import GTUBE

BOGO = Path(sys.executable).with_name("spamfilter-bogo")
LOCAL_CF = """\
# Société
required_score 5.0
rewrite_header Subject [SPAM]
ifplugin Mail::SpamAssassin::Plugin::Shortcircuit
  header LOCAL_X From =~ /x@y.example/
endif
whitelist_from\tAnn@example.org  *@bank.example # both
welcomelist_from *@*.school.example *.club.example gone@example.org
unwhitelist_from gone@example.org
whitelist_from_rcvd *@shop.example shop.example
blacklist_from eve@evil.example
"""


def test_entries_are_added_printed_and_removed(store):  # noqa: ARG001
    assert b"Added 2" in spamfilter("allow", "Ann@example.org", "@bank.example").stdout
    assert report("block", "-", "--user", "pat", stdin=b"@example.org\n")["added"] == 1
    assert spamfilter("allow").stdout == b"@bank.example\nann@example.org\n"
    raw = sent_by("ann@example.org")
    assert report("classify", "--user", "pat", stdin=raw)["decided_by"] == "block-list"
    assert spamfilter("filter", stdin=raw).stdout == (
        b"X-Spamfilter: ham; probability=0.000; log-odds=-100.00; decided-by=allow-list\n" + raw
    )
    assert b"1 moved" in spamfilter("allow", "@example.org", "--user", "pat").stdout
    assert report("allow", "--remove", "@bank.example", "@other.example") == {
        "entries": ["ann@example.org"], "added": 0, "removed": 1, "unchanged": 1,
    }  # fmt: skip


def test_a_bad_entry_is_named_and_nothing_changes(location):
    write("list", b"ann@example.org\n\nwhitelist_from news*@example.org\n")
    assert_one_line_error(spamfilter("allow", "list"), 65, "line 3 (whitelist_from news*@")
    assert_one_line_error(spamfilter("block", "a@b.example", "b.example"), 65, "write @b.example")
    assert_one_line_error(spamfilter("block", "a@b.example", "--file", "missing"), 66, "missing")
    assert_one_line_error(spamfilter("block", "--remove"), 64, "nothing to remove")
    assert not location.exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(encoding, newline, capsys):
    def read(text, rule=Rule.ALLOW):
        return entries.read(str(write("list", text.replace("\n", newline).encode(encoding))), rule)

    plain = "a@x.example, Bo <b@x.example>;\n\n"
    plain += '  "Doe, Zoë" <C@x.example>; Dan <d@x.example> # é\n@y.example'
    assert read(plain) == [*(f"{name}@x.example" for name in "abcd"), "@y.example"]
    assert read(LOCAL_CF) == [
        "ann@example.org",
        "@bank.example",
        "@school.example",
        "@club.example",
    ]
    assert "left out 1 whitelist_from_rcvd, 1 blacklist_from" in capsys.readouterr().err
    assert read(LOCAL_CF, Rule.BLOCK) == ["eve@evil.example"]
    for line in ("not an address", "not_an_address", "whitelist_from", "whitelist_from *@*"):
        with pytest.raises(BadEntryError, match="line 12"):
            read(LOCAL_CF + line)


@pytest.mark.parametrize("hook", [[sys.executable, "-m", "spamfilter", "filter"], [BOGO, "-pue"]])
def test_a_rules_verdict_is_never_learned_but_its_correction_is(location, hook):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 20), spam=mails("spam", 20))
        model.allow(["@good.example"])
        model.block(["@evil.example"])
    allowed, junked, blocked, test = (
        subprocess.run(hook, input=raw, capture_output=True, check=True).stdout
        for raw in (
            *map(sent_by, ("ann@good.example", "bob@good.example", "eve@evil.example")),
            sent_by("me@example.org") + GTUBE.encode(),
        )
    )
    maildir("Maildir", [allowed])
    maildir("Maildir/.Junk", [junked, blocked, test])
    summary = report("train", "Maildir")
    assert summary["messages"] == {"ham": 20, "spam": 21}
    assert (summary["skipped"]["allowed"], summary["skipped"]["own_verdict"]) == (1, 2)
    summary = report("train", "--ham", "Maildir/cur", "--spam", "Maildir/.Junk")
    assert (summary["learned"], summary["skipped"]["gtube"]) == ({"ham": 1, "spam": 1}, 1)


def test_users_are_listed_and_removed(store):
    assert b"No user" in spamfilter("users").stdout
    with Filter(store) as model:
        teach(model.for_user("Pat\x1b[2J"), spam=mails("spam", 2))
        teach(model.for_user("Sam"), ham=mails("ham", 1))
    _, first, _ = spamfilter("users").stdout.decode().splitlines()
    assert first.split()[:2] + first.split()[-1:] == ["0", "2", "pat\\x1b[2j"]
    [sam] = report("users", "--remove", "PAT\x1b[2J")["users"]
    assert (sam["name"], sam["messages"]) == ("sam", {"ham": 1, "spam": 0})
    assert sam["size_bytes"] > 0 < sam["last_lesson_at"]
    assert_one_line_error(spamfilter("users", "--remove", ""), 67, "no user")
