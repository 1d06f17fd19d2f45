import gzip
import hashlib
import io
import json
import os
import stat
import subprocess
from base64 import b64encode

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from servers.host import wait_for
from support import COMMAND, assert_one_line_error, mails, results, spamfilter, teach, write

from spamfilter import Filter, ModelError

PROBES = mails("ham", 5, first=28) + mails("spam", 5, first=28)


def scores(model):
    return results(model, PROBES) + results(model.for_user("pat"), PROBES)


def exported(model):
    model.export_to(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("original")) as model:
        teach(model, ham=mails("ham", 30), spam=mails("spam", 30))
        model.learn(PROBES[4], "spam")
        model.for_user("pat").learn(PROBES[3], "spam")
        yield model


def forged(export, number, **changes):
    """Change one line, and make the checksum fit."""
    lines = export.splitlines()[:-1]
    lines[number] = json.dumps(json.loads(lines[number]) | changes).encode()
    end = {"type": "end", "sha256": hashlib.sha256(b"".join(lines)).hexdigest()}
    return b"\n".join([*lines, json.dumps(end).encode()])


def test_a_round_trip_gives_identical_scores_and_the_same_file(original, store):
    assert spamfilter("export", "backup", "--model", original.status().location).returncode == 0
    assert stat.S_IMODE(os.stat("backup").st_mode) == 0o600
    assert b"30 ham and 31 spam" in spamfilter("import", "backup").stdout
    assert spamfilter("export").stdout == exported(original)
    with Filter(store) as model:
        assert scores(model) == scores(original)
        assert model.forget(PROBES[4])
        model.verify()


def test_a_model_is_replaced_only_on_request(original, store):
    with Filter(store) as model, Filter(store, copies="other") as other:
        model.for_user("sam").learn(PROBES[0], "spam")
        other.sync()
        assert_one_line_error(spamfilter("import", stdin=exported(original)), 64, "--replace")
        assert spamfilter("import", "--replace", stdin=exported(original)).returncode == 0
        model.sync()
        other.sync()
        assert exported(model) == exported(other) == exported(original)
        assert scores(other) == scores(original)


def test_an_export_that_an_editor_saved_still_imports(original, location):
    saved = b"\xef\xbb\xbf" + exported(original).replace(b"\n", b"\r\n") + b"\r\n"
    with Filter(location) as model:
        model.import_from(io.BytesIO(saved))
        assert scores(model) == scores(original)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda _: b"", "not an export"),
        (gzip.compress, "decompressed"),
        (lambda _: b'{"a":' + b"[" * 100_000, "not an export"),
        (lambda export: export[: export.rindex(b'{"type":"end')], "cut short"),
        (lambda export: export[:500], "line 2"),
        (lambda export: export.replace(b'"ham"', b'"spam"', 1), "checksum"),
        (lambda export: export + export, "checksum"),
        (lambda export: forged(export, 0, version=3), "upgrade"),
        (lambda export: forged(export, 1, content_weight=-1), "line 2"),
        (lambda export: forged(export, 1, features=b64encode(bytes(8)).decode()), "out of order"),
        (lambda export: forged(export, 1, features="", header_weight=1), "weight"),
        (lambda export: forged(export, 1, content_weight=1 << 29), "out of range"),
        (
            lambda export: forged(export, 1, user="eA==", header_weight=0, content_weight=0),
            "summary",
        ),
        (lambda export: forged(export, 2, **json.loads(export.splitlines()[1])), "twice"),
        (lambda export: forged(export, -1, layer=b64encode(b"\xff" * 12).decode()), "layer"),
    ],
)
def test_a_bad_export_is_refused_and_changes_nothing(original, location, harm, cause):
    with Filter(location) as model:
        model.learn(PROBES[0], "ham")
        before = exported(model)
        with pytest.raises(ModelError, match=cause):
            model.import_from(io.BytesIO(harm(exported(original))), replace=True)
        assert exported(model) == before
    with Filter("new") as model, pytest.raises(ModelError, match=cause):
        model.import_from(io.BytesIO(harm(exported(original))))
    assert not os.path.exists("new")


def test_an_import_removes_what_a_killed_one_left(original, location):
    export = exported(original)
    with subprocess.Popen([*COMMAND, "import"], stdin=subprocess.PIPE) as process:
        process.stdin.write(export[: len(export) // 2])
        process.stdin.flush()
        wait_for(lambda: any(location.glob("*/ledger.sqlite3")))
        process.kill()
    assert spamfilter("import", stdin=export).returncode == 0
    assert all(path.is_file() for path in location.iterdir())


def test_an_import_yields_to_a_model_that_is_created_meanwhile(original, location):
    class Overtaken(io.BytesIO):
        def readline(self, size):
            if not (line := super().readline(size)):
                with Filter(location) as other:
                    other.learn(PROBES[0], "ham")
            return line

    with Filter(location) as model:
        with pytest.raises(ModelError, match="just created"):
            model.import_from(Overtaken(exported(original)), replace=True)
        assert model.status().messages == {"ham": 1, "spam": 0}
    assert os.listdir(location) == ["ledger.sqlite3"]


@pytest.mark.parametrize("is_second_sound", [False, True])
def test_of_two_imports_into_a_new_model_exactly_one_succeeds(original, location, is_second_sound):
    export = exported(original)
    with subprocess.Popen([*COMMAND, "import"], stdin=-1, stdout=-1, stderr=-1) as first:
        first.stdin.write(export[:1000])
        first.stdin.flush()
        wait_for(lambda: any(location.glob("*/ledger.sqlite3")))
        second = spamfilter("import", stdin=export if is_second_sound else export[:-200])
        first.communicate(export[1000:])
    assert (first.returncode, second.returncode) == ((75, 0) if is_second_sound else (0, 65))
    assert all(path.is_file() for path in location.iterdir())
    with Filter(location) as model:
        assert scores(model) == scores(original)


VALUES = st.none() | st.integers() | st.text() | st.binary().map(lambda b: b64encode(b).decode())


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_forged_value_is_refused_or_gives_a_sound_model(original, location, data):
    export = exported(original)
    number = data.draw(st.sampled_from([1, -3, -2, -1]))
    name = data.draw(st.sampled_from(list(json.loads(export.splitlines()[:-1][number]))))
    with Filter(location) as model:
        try:
            changed = forged(export, number, **{name: data.draw(VALUES)})
            model.import_from(io.BytesIO(changed), replace=True)
        except ModelError:
            return
        model.verify()
        assert all(0 <= result.probability <= 1 for result in scores(model))


def test_a_failed_export_keeps_the_old_backup():
    backup = write("backup", b"old")
    assert_one_line_error(spamfilter("export", backup), 74, "no model")
    assert backup.read_bytes() == b"old"
    assert_one_line_error(spamfilter("import", "missing"), 66, "missing")
