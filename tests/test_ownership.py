import os
import pwd

import pytest
from support import mails, spamfilter, teach

from spamfilter import Filter
from spamfilter.bayes.guard import USUAL_BARS
from spamfilter.store import bars, journal

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
NOBODY = pwd.getpwnam("nobody").pw_uid


@pytest.fixture
def daemons_folder(location):
    location.mkdir(mode=0o700)
    os.chown(location, NOBODY, -1)
    return location


def owners_and_modes(folder):
    return {(path.stat().st_uid, path.stat().st_mode & 0o777) for path in folder.iterdir()}


def test_what_root_teaches_stays_open_to_the_folders_owner(daemons_folder):
    with Filter(daemons_folder) as model:
        teach(model, ham=mails("ham", 40), spam=mails("spam", 40))
        journal.connect(daemons_folder, create=True).close()
        bars.save(daemons_folder, "stamp", USUAL_BARS)
        assert list(daemons_folder.glob("table-*"))
        assert owners_and_modes(daemons_folder) == {(NOBODY, 0o600)}


def test_so_does_what_root_imports_while_an_export_stays_roots(daemons_folder, tmp_path):
    with Filter(tmp_path / "other") as model:
        teach(model, ham=mails("ham", 40), spam=mails("spam", 40))
    os.chown(tmp_path, NOBODY, -1)
    spamfilter("export", "backup", "--model", tmp_path / "other")
    spamfilter("import", "backup")
    assert list(daemons_folder.glob("table-*"))
    assert owners_and_modes(daemons_folder) == {(NOBODY, 0o600)}
    assert (tmp_path / "backup").stat().st_uid == 0
