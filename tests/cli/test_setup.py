"""What `setup` prints, and the daemon's recipe under a real systemd."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
from servers.host import Host, commands_to, program, wait_for
from servers.machine import Machine
from servers.probes import HAM
from support import assert_one_line_error, spamfilter, write

from spamfilter.cli.recipes import SERVERS, installation

SPAMC = "spamc -U /run/spamfilter/spamd.sock -x"
MAIN_PID = "systemctl show --property MainPID --value spamfilter"


def test_systemd_runs_reloads_restarts_and_removes_the_daemon():
    def verdict():
        return machine.shell(f"{SPAMC} -R || :", stdin=HAM).partition("\n")[2].partition(";")[0]

    program("spamc")
    with Machine() as machine:
        recipe = machine.follow("systemd", "--socket-group", "mail", "--spamd-mode", "0660")
        assert machine.shell("stat -c '%U %G %a' /run/spamfilter/*") == "spamfilter mail 660\n"
        assert verdict() == "ham"
        machine.shell(f"{SPAMC} -u @site -L spam", stdin=HAM)
        assert verdict() == "spam"

        first = machine.shell(MAIN_PID)
        machine.shell("echo 'spam_cutoff = 1.0' >> /etc/spamfilter/config.toml")
        machine.shell("systemctl reload spamfilter")
        wait_for(lambda: verdict() == "unsure", machine.log)
        assert machine.shell(MAIN_PID) == first

        machine.shell(f"kill {first}")  # even a clean exit leaves mail deferred
        wait_for(lambda: machine.shell(MAIN_PID) not in (first, "0\n"), machine.log, pause=0.2)
        wait_for(lambda: verdict() == "unsure", machine.log)

        # All but the installing itself, which needs a network.
        machine.shell(re.sub(r".*pip install.*", "", commands_to("upgrade", recipe)))
        assert verdict() == "unsure"
        assert machine.shell("find /var/backups/spamfilter.jsonl -size +0 -printf %m") == "600"

        machine.shell(commands_to("remove", recipe))
        left = machine.shell("find /etc/systemd /etc/spamfilter/* /run -name '*spamfilter*' || :")
        assert not left
        assert machine.shell("ls /var/lib/spamfilter/ledger.sqlite3")


@pytest.mark.parametrize("server", SERVERS)
def test_every_recipe_ends_with_how_to_upgrade_and_to_remove_it(server):
    recipe = spamfilter("setup", server).stdout.decode()
    notes = recipe[recipe.index("# To upgrade") :]
    assert f"{sys.executable} " in commands_to("upgrade", notes)
    for path in re.findall(r"(?m)^## Create (\S+)", recipe):
        assert {path, str(Path(path).parent)} & set(commands_to("remove", notes).split())
    assert "\n# To remove" in notes
    assert all(line.startswith("#") for line in notes.splitlines() if line), "safe to paste"


@pytest.mark.parametrize(
    ("receipt", "command"),
    [
        ("pipx_metadata.json", "PIPX_HOME={0} PIPX_BIN_DIR={0}/bin pipx install --force"),
        (
            "uv-receipt.toml",
            "UV_TOOL_DIR={0}/all UV_TOOL_BIN_DIR={0}/bin uv tool install --reinstall",
        ),
    ],
)
def test_an_upgrade_uses_the_same_installer_and_keeps_the_extras(
    tmp_path, monkeypatch, receipt, command
):
    prefix = write(tmp_path / "all/spamfilter" / receipt, b"").parent
    link = tmp_path / "bin/spamfilter"
    link.parent.mkdir()
    link.symlink_to(prefix / "bin/spamfilter")
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sys, "argv", [str(link)])
    assert installation.reinstall_command() == f"{command.format(tmp_path)} '.[postgres,report]'"


def test_systemd_accepts_the_unit():
    analyze = program("systemd-analyze")
    with Host() as host:
        host.follow("systemd", "--spamd", 783)
        unit = host.root / "etc/systemd/system/spamfilter.service"
        assert "AmbientCapabilities=CAP_NET_BIND_SERVICE" in unit.read_text()
        assert b"spamfilter" not in host.run([analyze, "verify", unit]).stderr
        host.run([analyze, "security", "--offline=true", "--threshold=25", unit])


@pytest.mark.parametrize("server", ["systemd", "postfix", "sendmail", "exim", "dovecot-2.4"])
def test_setup_names_the_model_its_owner_and_the_socket(location, server):
    before = set(Path().rglob("*"))
    options = ["--owner", "filterer", "--socket-group", "mailers", "--socket-mode", "0770"]
    printed = spamfilter("setup", server, *options).stdout.decode()
    assert f"# Model:  {location}, owned by filterer\n" in printed
    assert "(group mailers, mode 0770)\n" in printed
    assert "{{" not in printed
    for lines in re.findall(r"(?s)## [^\n]*config.toml\n(.*?)\n\n", printed):
        assert tomllib.loads(lines)
    assert set(Path().rglob("*")) == before


def test_setup_keeps_a_shared_models_password_to_itself():
    done = spamfilter("setup", "systemd", "--model", "postgresql://mail:secret@db.test/mail")
    assert b'"postgresql://mail@db.test/mail"\ncopies = "/var/lib/spamfilter"\n' in done.stdout
    assert b"ReadWritePaths=/var/lib/spamfilter " in done.stdout
    assert b"secret" not in done.stdout + done.stderr


def test_setup_lists_the_servers_that_it_knows():
    assert_one_line_error(spamfilter("setup", "qmail"), 64, "postfix")
