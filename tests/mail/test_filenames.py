import pytest

from spamfilter.mail import fields


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b"name=plain.pdf; charset=utf-8", "plain.pdf"),
        (b'name="type.txt"\nContent-Disposition: inline;\n FileName="a; b.exe"', "a; b.exe"),
        (b'name="folded\r\n\tname.pdf"', "folded name.pdf"),
        (b'name="caf\xc3\xa9.pdf"; name="second"', "café.pdf"),
        (b'name="=?iso-8859-1?q?caf=E9?= =?utf-8?b?LnBkZg==?="', "café.pdf"),
        (b"name*=ISO-8859-1'fr'caf%E9.pdf", "café.pdf"),
        (b"name*1*=%A9; name*0*=utf-8''caf%C3;\n name*2=\"%20.pdf\"", "café%20.pdf"),
        (b"name*=lone; name*0=numbered", "numbered"),
        (b'name="unclosed.pdf', "unclosed.pdf"),
        (b"nickname=none", ""),
    ],
)
def test_the_ways_to_name_a_file(parameters, name):
    assert fields.filename(b"Content-Type: application/pdf; " + parameters) == name
