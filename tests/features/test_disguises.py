import pytest

from spamfilter.features.evidence import gather
from spamfilter.features.text import visible_line
from spamfilter.mail.message import parse

PLAIN = "Get a copy of cheap pills in 24 hours"


def swapped(text, letters, twins):
    return text.translate(str.maketrans(letters, twins))


def read(text):
    """Return the words of a text as a body and as a subject, and the disguises found."""
    evidence = gather(parse(f"Subject: {' '.join(text.split())}\n\n{text}".encode()))
    kinds = [line.split()[1:] for line in evidence.lines.split("\n") if line.startswith("disguise")]
    return evidence.body.lower(), evidence.subject.lower(), kinds and kinds[0]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (swapped(PLAIN, "aceiopsy", "асеіорѕу"), "lookalike"),
        (swapped(PLAIN, "aeintou", "αειητου"), "lookalike"),
        (swapped(PLAIN, "honu", "հօոս"), "lookalike"),
        (swapped(PLAIN, "o", "ס"), "lookalike"),
        (swapped(PLAIN.upper(), "ACEHIOPT", "АСЕНІОРТ"), "lookalike"),
        (swapped(PLAIN.upper(), "ACEP", "ᎪᏟꓰꓑ"), "lookalike"),
        (swapped(PLAIN, "aeo", "аео").replace("е", "\u200bе\u0301"), "lookalike"),
        (swapped(PLAIN.lower(), "acefghilnoprstuy", "ᴀᴄᴇꜰɢʜɪʟɴᴏᴘʀꜱᴛᴜʏ"), "reshaped"),
        (swapped(PLAIN, "acefhilnoprtuy", "ᴀᴄᴇғʜɪʟɴᴏᴘʀᴛᴜʏ"), "reshaped"),
        (swapped(PLAIN, "aGe", "ɑ🅶🅔"), "reshaped"),
        (f"\u202e{PLAIN[::-1]}\u202c", "reversed"),
        (f"\u202e{PLAIN[::-1]}", "reversed"),
        (" ".join(f"\u202e{word[::-1]}\u202c" for word in PLAIN.split()), "reversed"),
        (PLAIN.replace("cheap", "c\u202eaeh\u202cp"), "reversed"),
        ("\u202esruoh \u202d24\u202c" + PLAIN[:-8][::-1], "reversed"),
    ],
)
def test_a_disguise_is_undone_and_noted(text, kind):
    assert read(text) == (PLAIN.lower(), PLAIN.lower(), [kind])


def test_disguises_may_be_combined():
    text = "\u202e" + swapped(PLAIN, "eoh", "еоʜ")[::-1]
    assert read(text) == (PLAIN.lower(), PLAIN.lower(), ["lookalike", "reshaped", "reversed"])


def test_an_override_ends_with_its_line_unless_it_is_closed_later():
    assert read("\u202eeno\n\u202eowt\nthree")[0] == "one two three"
    assert read("\u202eowt\neno\u202c three")[0] == "one two three"


@pytest.mark.parametrize("letters", ["ае", "аеорсух"])
def test_russian_in_latin_look_alikes_is_russian_again(letters):
    text = "дешевые таблетки и товары доставим через день"
    assert read(swapped(text, letters, "aeopcyx"[: len(letters)])) == (text, text, ["lookalike"])


@pytest.mark.parametrize(
    "text",
    [
        "Вот сор, а у нас хор",
        "Ура",
        "Пришла SMSка про новый iPhone, посмотри PDFы",
        "The Russian for dew is роса, and сор is litter",
        "Καλημέρα, το ΚΑΤΩ κείμενο είναι στο email",
        "A 10 kΩ resistor, 5 µm wide, for 3 μs",
        "\u202bمرحبا بكم وGoogle اليوم\u202c \u202d+20 123\u202c",
        "\u202eשלום לכולם\u202c נפגש בZoom מחר בערב",
        "Yarın ılık, Łódź, Azərbaycan, Ɛdeɛn ɔdɔ",
        "明日のmeetingは10時",
    ],
)
def test_genuine_text_is_left_alone(text):
    line = visible_line(text, 99, 999).lower()
    assert read(text) == (line, line, [])


def test_a_name_is_unmasked_but_no_address_or_host_is():
    evidence = gather(parse("From: Bаnk <info@bаnk.example>\n\nhttp://bаnk.example/".encode()))
    assert evidence.author == "Bank <info@bаnk.example>"
    assert "link bаnk.example" in evidence.lines
