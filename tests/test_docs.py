"""The manual's links lead somewhere, and its Python guide runs."""

import re
import shutil

import pytest
from support import DATA, PROJECT

PAGES = sorted(
    page for folder in ("", "docs", "models", "data") for page in (PROJECT / folder).glob("*.md")
)


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_the_guide_for_programs_runs(capsys):
    shutil.copytree(DATA / "ham", "data/ham")
    shutil.copytree(DATA / "spam", "data/spam")
    guide = (PROJECT / "docs/your-program.md").read_text()
    exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", guide)), {})
    assert capsys.readouterr().out.startswith("spam ")
