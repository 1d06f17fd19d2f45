"""Pack all that this release stores into an archive, which every later release must open.

    python scripts/freeze_format.py tests/stored/format-N.tar.xz

Run it once for each new format, and never replace an archive. It needs the tests' PostgreSQL.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from spamfilter import Filter, Label, Lesson
from spamfilter.imap.decisions import Location, Record, State, key_of
from spamfilter.imap.journal import WATCH, Cursor, Journal
from spamfilter.model.pruning import prune
from spamfilter.model.site import SiteModel
from spamfilter.store.folder import Folder

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from servers.postgres import Postgres
from support import DATA, folder, mails


def write_mail(root: Path) -> dict[str, list[bytes]]:
    """Copy the mail in, as the examples and the generator may change."""
    ham, spam = ([path.read_bytes() for path in sorted(DATA.glob(f"{name}/*"))] for name in Label)
    groups = {
        "ham": ham[:4] + mails("ham", 20),
        "spam": spam[:4] + mails("spam", 20),
        "reported": spam[4:6],
        "unseen": ham[4:8] + spam[6:9] + mails("ham", 4, first=20) + mails("spam", 4, first=20),
    }
    for name, raws in groups.items():
        folder(root / "mail" / name, raws)
    return groups


def write_model(path: Path, mail: dict[str, list[bytes]]) -> None:
    """Write rows that are given, inferred, pruned, sent, a user's, listed, ahead of the table."""
    with Filter(path) as model:
        model.learn_many(
            (None, Lesson(raw, label, inferred=label is Label.HAM))
            for label in Label
            for raw in mail[label][1:]
        )
        with closing(Folder(path)) as files, SiteModel(files, starter=False).update() as update:
            prune(update, update.state.stored_bytes - 1)
        for label in Label:
            model.learn(mail[label][0], label)
        for raw in mail["reported"]:
            model.for_user("reader").learn(raw, Label.SPAM)
        model.learn_many([(None, Lesson(mail["ham"][1], Label.HAM, sent=True))])
        model.allow(["@allowed.example"])
        model.for_user("reader").block(["ann@blocked.example"])
    with closing(Journal(path, "reader@example.org", dry_run=False)) as journal:
        journal.set_cursor(WATCH, "INBOX", Cursor(7, 42, deferred=((40, 1e9),), backlog_end=3))
        journal.remember(key_of(mail["ham"][0]), Record(State.MOVED, Location("Junk", 8, 5)))
        journal.commit()


def write_copies(root: Path) -> None:
    """Export the model, dump it from PostgreSQL, and note what it says of all the mail."""
    with Filter(root / "model", starter=False) as model, (root / "export.jsonl").open("wb") as file:
        model.export_to(file)
        said = {
            user: {
                str(path.relative_to(root)): [result.verdict, result.log_odds]
                for path in sorted(root.glob("mail/*/*"))
                for result in [model.for_user(user).classify(path.read_bytes())]
            }
            for user in ("", "reader")
        }
    (root / "verdicts.json").write_text(json.dumps(said))
    with Postgres() as server, TemporaryDirectory() as copies:
        url = server.new_database()
        with Filter(url, copies=copies) as model, (root / "export.jsonl").open("rb") as file:
            model.import_from(file)
        dump = subprocess.check_output(["pg_dump", "--no-owner", url])
    # An older psql does not know these.
    (root / "postgres.sql").write_bytes(re.sub(rb"(?m)^\\(?:un)?restrict .*\n", b"", dump))


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Leave out who packed it."""
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    """Write the archive that was named."""
    with TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "x:xz") as archive:
        root = Path(scratch)
        write_model(root / "model", write_mail(root))
        write_copies(root)
        for name in sorted(os.listdir(root)):
            archive.add(root / name, name, filter=anonymous)


if __name__ == "__main__":
    main()
