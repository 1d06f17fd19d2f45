import doctest
import subprocess
import sys
import zipfile

from support import DATA, PROJECT

from spamfilter import api


def test_the_wheel_classifies_with_its_own_starter(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
        starter = wheel.read("spamfilter/store/starter.npy")
    assert starter == (PROJECT / "models/starter.npy").read_bytes()
    assert len(starter) < 2_000_000
    command = [sys.executable, "-m", "spamfilter", "classify", DATA / "spam/pharmacy.eml"]
    assert subprocess.check_output(command, cwd="site").startswith(b"spam ")


def test_the_example_in_the_api_runs(location):
    assert doctest.testmod(api, extraglobs={"folder": location}) == (0, 1)
