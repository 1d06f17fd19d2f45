import os

import pytest
from support import write

from spamfilter import SettingsError
from spamfilter.cli.opening import cutoffs_of
from spamfilter.cli.settings import (
    FILTERING,
    MILTER,
    MODEL,
    SPAM_CUTOFF,
    STARTER,
    TEACHERS,
    Settings,
)


def test_a_flag_beats_the_environment_the_file_and_the_default(tmp_path):
    environment = {"XDG_CONFIG_HOME": str(tmp_path)}
    assert cutoffs_of(Settings({}, environment)).spam == 0.95
    write("spamfilter/config.toml", b"spam_cutoff = 0.6\nstarter = false")
    assert Settings({}, environment)[SPAM_CUTOFF] == 0.6
    assert Settings({}, environment)[STARTER] is False
    environment["SPAMFILTER_SPAM_CUTOFF"] = "0.7"
    assert Settings({}, environment)[SPAM_CUTOFF] == 0.7
    assert Settings({"spam_cutoff": "0.8"}, environment)[SPAM_CUTOFF] == 0.8


def test_the_model_is_in_the_xdg_data_folder_by_default():
    assert Settings({}, {"XDG_DATA_HOME": "/data"})[MODEL] == "/data/spamfilter"
    assert Settings({}, {})[MODEL] == f"{os.environ['HOME']}/.local/share/spamfilter"


def test_a_file_as_windows_saves_it_gives_paths_beside_itself():
    config = write("etc/config.toml", b'\xef\xbb\xbfmodel = "shared"\r\n')
    assert Settings({"config": config}, {})[MODEL] == "etc/shared"


@pytest.mark.parametrize(
    ("value", "items"),
    [
        ('[1000, "vmail"]', ("1000", "vmail")),
        ('["vmail", 1000, "::1"]', ("vmail", "1000", "::1")),
        ('["o\'hara", "DOMAIN\\\\user"]', ("o'hara", "DOMAIN\\user")),
        ('"1000, vmail"', ("1000", "vmail")),
        ("1000", ("1000",)),
        ("[]", ()),
    ],
)
def test_a_list_may_mix_numbers_and_names(value, items):
    write("config.toml", f'teachers = {value}\nmilter = [8891, "[::1]:8891"]'.encode())
    settings = Settings({"config": "config.toml"}, {})
    assert settings[TEACHERS] == items
    assert settings[MILTER] == (("127.0.0.1", 8891), ("::1", 8891))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"spam_cutof = 0.9", "unknown setting 'spam_cutof'"),
        (b"spam_cutoff = 95", "from 0 to 1"),
        (b"spam_cutoff = nan", "from 0 to 1"),
        (b"on_error = 'drop'", "deliver or defer"),
        (b"model = 5", "in quotes"),
        (b"user = ['a']", "set it to a name"),
        (b"teachers = [['a']]", "set it to users"),
        (b"model = ", "line 1|end of document"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    if content:
        write("config.toml", content)
    with pytest.raises(SettingsError, match=cause):
        Settings({"config": "config.toml"}, {}).check(*FILTERING, TEACHERS)
