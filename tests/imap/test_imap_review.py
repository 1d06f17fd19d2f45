from accounts import WHOLE, taught
from dialogues import Dialogue
from support import mails

from spamfilter.imap import sampling

HAM, SPAM = mails("ham", 4), mails("spam", 2)


def test_an_account_is_reviewed_and_stays_as_it_was(account, location):
    account.put("INBOX", HAM[:1])
    account.put("Junk", SPAM[:1])
    for name, raw in (("Trash", SPAM[1]), ("Sent", HAM[1]), ("Lists", HAM[2])):
        account.put(name, [raw])
    account.put("INBOX", [HAM[3] + b"long line\n" * (sampling.MAX_MESSAGE_BYTES // 10)])
    before = account.contents("INBOX"), account.contents("Junk")
    asked = []
    with Dialogue(account.url, "--skip", "Lists") as dialogue:
        while "Source" in dialogue.shown:
            asked.append(dialogue.field("Source"))
            dialogue.press("s" if asked[-1].startswith("Junk") else "h")
        dialogue.press("q")
        assert dialogue.process.wait() == 0
    assert sorted(asked) == ["INBOX:1", "Junk:1"]
    assert (account.contents("INBOX"), account.contents("Junk")) == before
    assert [taught(location, raw) for raw in (HAM[0], SPAM[0])] == ["given ham", "given spam"]


def test_a_broken_connection_is_reported_and_the_review_goes_on(account, relay):
    account.put("INBOX", mails("ham", 70))
    relay.before = lambda line: WHOLE in line and len(relay.sent(WHOLE)) == 3
    with Dialogue(account.url) as dialogue:
        shown = dialogue.shown + dialogue.press("h") + dialogue.press("q")
        assert dialogue.process.wait() == 69
    assert "lost the connection" in shown
    assert "Learned 1 ham" in shown
