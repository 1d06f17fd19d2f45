"""The parser that spares a command Typer must read a command line exactly as Typer does."""

import subprocess
import sys
from random import Random

import pytest
from support import DATA

from spamfilter.cli import app, commands
from spamfilter.cli.options import SWITCH
from spamfilter.errors import UsageError

VALUES = ["a", "b", "-", "", "3", "0", "-1", "--", "--json", "x=y"]


def some_words(command, chance):
    flags = [each.flag for each in (*command.options, *command.options, *command.settings)]
    flags += [each.negated_flag for each in command.settings if each.kind is SWITCH]
    words = []
    for _ in range(chance.randrange(5)):
        flag, value = chance.choice(flags), chance.choice(VALUES)
        words += chance.choice([[flag], [flag, value], [flag, value], [f"{flag}={value}"], [value]])
    return words


@pytest.mark.parametrize("name", commands.MODULES)
def test_both_parsers_agree(name, monkeypatch):
    command, chance, calls = commands.load(name), Random(name), []
    monkeypatch.setattr(commands, "MODULES", {name: commands.MODULES[name]})
    monkeypatch.setattr(commands, "call", lambda _, given: calls.append(given))

    def meaning(given):
        return command.keywords(given), [given.get(each.name) for each in command.settings]

    while len(calls) < 20:
        words = some_words(command, chance)
        try:
            given = command.parse(words)
        except UsageError:
            with pytest.raises(UsageError, match="--spam takes one path"):
                app.run([*name.split(), *words])
            continue
        if given is not None:
            app.run([*name.split(), *words])
            assert meaning(calls[-1]) == meaning(given), words


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["filter"], {"typer", "rich", "scipy"}),
        (["classify"], {"typer", "rich", "scipy"}),
        (["train", "--ham", "-", "--dry-run"], {"typer", "rich"}),
        (["--help"], {"sklearn", "imapclient", "prometheus_client"}),
    ],
)
def test_a_command_loads_only_the_libraries_that_it_needs(words, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "spamfilter", *words],
        input=(DATA / "ham/patch.eml").read_bytes(),
        capture_output=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "numpy" in loaded
    assert not loaded & unwanted
