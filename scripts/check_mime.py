"""Compare how we read other parsers' test mail with their expected results, and print differences.

    python scripts/check_mime.py FOLDER

FOLDER holds `mimekit/` (MimeKit), `stalwart/` (mail-parser) and `mikel-mail/` (Ruby's mail).
Messages that come without results are compared with Python's `email` package.

These differences are intended:

- 007 (twice), body.8: we read every inline part, a forwarded message included, as mail readers do.
- attachment_pdf_non_ascii (twice): Latin-1 is read as Windows-1252, as in browsers.
- raw_email5, raw_email6, raw_email10: text with a missing, wrong or unknown charset is read, where
  Python gives U+FFFD or an error.
- raw_email_incorrect_header (twice), issue358: the header goes on after a stray line, where Python
  takes the remaining fields for the body.
- issue1130: with delsp=yes, the space before a soft line break is deleted (RFC 3676).
"""

import argparse
import email.policy
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from spamfilter.mail.header import unwrap
from spamfilter.mail.message import parse
from spamfilter.mail.shown import attached_messages
from spamfilter.mailboxes.reader import read

Check = tuple[str, list[str], list[str]]
"""What is compared, the expected items, and ours."""


def words(text: str, *, is_html: bool) -> list[str]:
    """Split the text of a part that another parser has decoded."""
    if is_html:
        text = parse(b"Content-Type: text/html; charset=utf-8\n\n" + text.encode()).text
    return text.split()


def subject(raw: bytes) -> list[str]:
    """Return the words of the first Subject field."""
    return parse(raw).subject().split()


def check_mboxes(folder: Path) -> Iterator[Check]:
    """Compare the count, and each message's subject and parts."""
    for path in sorted(folder.glob("*.mbox.txt")):
        raws = [mail.raw for mail in read(str(path))]
        summary = path.with_name(path.name.replace(".mbox", "-summary"))
        if not summary.exists():
            envelopes = re.findall(rb"From -\s*\n", path.read_bytes())
            yield f"{path.name} count", [str(len(envelopes))], [str(len(raws))]
            continue
        entries = summary.read_text().strip().split("\n\n")
        yield f"{path.name} count", [str(len(entries))], [str(len(raws))]
        for number, (entry, raw) in enumerate(zip(entries, raws, strict=False), start=1):
            expected = "".join(re.findall(r"^Subject:(.*)", entry, re.MULTILINE))
            yield f"{path.name}:{number} subject", expected.split(), subject(raw)
            types = re.findall(r"content-type: (\S+)", entry.lower())
            yield f"{path.name}:{number} parts", types, parse(raw).media_types


def check_stalwart(folder: Path) -> Iterator[Check]:
    """Check each message in both line endings."""
    for path in sorted(folder.glob("*.eml")):
        unix = path.read_bytes().replace(b"\r\n", b"\n")
        for suffix, raw in ((".json", unix), (".crlf.json", unix.replace(b"\n", b"\r\n"))):
            result = json.loads(path.with_suffix(suffix).read_text())
            yield from check_result(path.stem + suffix, result, raw)


def check_result(name: str, result: dict, raw: bytes) -> Iterator[Check]:
    """Compare the body, which forwarded mail may follow in our text, and each attached message."""
    bodies = [part["body"] for part in result["parts"]]
    expected = [
        word
        for index in result["html_body"]
        for kind, content in bodies[index].items()
        if kind in ("Text", "Html")
        for word in words(content, is_html=kind == "Html")
    ]
    theirs, ours = [b["Message"] for b in bodies if "Message" in b], list(attached_messages(raw))
    yield f"{name} text", expected, parse(raw).text.split()[: len(expected) if theirs else None]
    yield f"{name} attached messages", [str(len(theirs))], [str(len(ours))]
    for number, pair in enumerate(zip(theirs, ours, strict=False), start=1):
        yield from check_result(f"{name}/{number}", *pair)


def check_against_python(path: Path) -> Iterator[Check]:
    """Compare the subject, and look for the part that Python takes for the body."""
    raw = path.read_bytes()
    theirs = email.message_from_bytes(unwrap(raw), policy=email.policy.default)
    yield f"{path.name} subject", str(theirs["subject"] or "").split(), subject(raw)
    if body := theirs.get_body(("html", "plain")):
        try:
            expected = words(body.get_content(), is_html=body.get_content_subtype() == "html")
        except LookupError:
            expected = ["(unknown", "charset)"]
        yield f"{path.name} text", expected, parse(raw).text.split()[: len(expected)]


def main() -> None:
    """Run every check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    others = sorted([*folder.glob("mimekit/messages/*"), *folder.glob("mikel-mail/*/*.eml")])
    if not others:
        parser.error(f"{folder} holds no test mail; name the folder above mimekit/")
    groups = {
        "MimeKit's mboxes": list(check_mboxes(folder / "mimekit/mbox")),
        "mail-parser's messages": list(check_stalwart(folder / "stalwart/rfc")),
        "Python's reading": [check for path in others for check in check_against_python(path)],
    }
    for group, checks in groups.items():
        differing = [check for check in checks if check[1] != check[2]]
        print(f"{group}: {len(checks) - len(differing)} of {len(checks)} agree")
        for name, expected, ours in differing:
            print(f"  {name}")
            for change, a, b, c, d in SequenceMatcher(None, expected, ours).get_opcodes():
                if change != "equal":
                    print(f"    {' '.join(expected[a:b])[:70]!r} -> {' '.join(ours[c:d])[:70]!r}")


if __name__ == "__main__":
    main()
