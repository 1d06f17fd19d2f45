"""Write findings as one HTML page that loads nothing, runs nothing and is closed to other users."""

import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile

from spamfilter.cli.files import private_replacement
from spamfilter.cli.findings import Summary
from spamfilter.errors import OutputError, UsageError
from spamfilter.evaluation.findings import Findings


class Report:
    """The HTML report. Its path and libraries are checked on creation, before the long work."""

    def __init__(self, path: str, inputs: Iterable[str]) -> None:
        self._name = path
        self._path = Path(os.path.realpath(os.path.expanduser(path)))
        with self._explained():
            if path.endswith(os.sep) or (self._path.exists() and not self._path.is_file()):
                raise OutputError(f"{path} is not a file; give --report a name such as report.html")
            if self._path.exists():
                if any(os.path.exists(own) and self._path.samefile(own) for own in inputs):
                    raise UsageError(f"the report would replace the input {path}; name another")
                self._path.open("a").close()
            TemporaryFile(dir=self._path.parent).close()
        try:
            for module in ("jinja2", "matplotlib"):
                import_module(module)
        except ImportError as error:
            raise UsageError(
                f"--report needs {error.name}; install the report extra, "
                "with pip install '.[report]' in spamfilter's source folder"
            ) from error

    def write(self, findings: Findings, summary: Summary) -> None:
        """Replace the file, wholly or not at all. Escaping keeps text from mail as text."""
        from jinja2 import Environment  # noqa: PLC0415 - these two are an extra

        from spamfilter.evaluation import charts  # noqa: PLC0415

        environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["base64"] = lambda content: b64encode(content).decode()
        template = environment.from_string((files(__package__) / "report.html").read_text("utf-8"))
        page = template.render(summary._asdict(), charts=charts.draw(findings))
        with private_replacement(self._name) as file:
            file.write(page.encode())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(
                f"cannot write the report {self._name} ({error.strerror}); "
                "check its folder, permissions and free space, or name another --report"
            ) from error
