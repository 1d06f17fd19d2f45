import doctest
import runpy
import subprocess
import sys
import zipfile

from support import DATA, PROJECT

from spamfilter import api
from spamfilter.cli.commands import MODULES


def test_the_wheel_classifies_with_its_own_starter(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
        starter = wheel.read("spamfilter/store/starter.npy")
        assert any(
            name.endswith(".data/data/share/man/man1/spamfilter.1") for name in wheel.namelist()
        )
    assert starter == (PROJECT / "models/starter.npy").read_bytes()
    assert len(starter) < 2_000_000
    command = [sys.executable, "-m", "spamfilter", "classify", DATA / "spam/pharmacy.eml"]
    assert subprocess.check_output(command, cwd="site").startswith(b"spam ")


def test_the_man_pages_are_those_of_todays_commands():
    pages = runpy.run_path(str(PROJECT / "scripts/write_manual.py"))["pages"]()
    kept = {path.name: path.read_text() for path in (PROJECT / "man").iterdir()}
    assert kept == pages, "run scripts/write_manual.py"
    assert all(f'.SS "spamfilter {name} ' in pages["spamfilter.1"] for name in MODULES)


def test_the_example_in_the_api_runs(location):
    assert doctest.testmod(api, extraglobs={"folder": location}) == (0, 1)
