"""Write small documents in each format that can show text."""

import base64
import struct
import zlib

import compressed_rtf
from asn1crypto import cms
from support import multipart

PITCH = "Cheap pills, shipped overnight"
COVER = b"\nSee the file."


def attachment(content, media_type=b"application/octet-stream", name=b"file"):
    head = b"Content-Type: %b\nContent-Disposition: attachment; filename=%b\n" % (media_type, name)
    return head + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(content)


def with_files(*contents):
    return multipart(b"mixed", COVER, *map(attachment, contents))


def pdf_stream(content, entries=b""):
    packed = zlib.compress(content)
    head = b"<</Filter/FlateDecode/Length %d%b>>" % (len(packed), entries)
    return head + b"stream\n" + packed + b"\nendstream"


def pdf_of(streams, page_entries=b"", resources=b"", extra=()):
    """`extra` are objects with the numbers from 3 on."""
    first = 3 + len(extra)
    kids = b" ".join(b"%d 0 R" % (first + 2 * page) for page in range(len(streams)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%b]/Count %d>>" % (kids, len(streams)),
        *extra,
    ]
    font = b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents %d 0 R/Resources<<%b>>%b>>"
    for stream in streams:
        objects += [page % (len(objects) + 2, font + resources, page_entries), stream]
    file, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
    return file + table + trailer % (len(objects) + 1, len(file))


def pdf(*pages, link=b""):
    shown = b"BT /F 10 Tf 40 780 Td (%b) Tj ET"
    annotation = b"/Annots[<</Subtype/Link/Rect[0 0 99 99]/A<</S/URI/URI(%b)>>>>]" % link
    streams = [pdf_stream(shown % text.encode()) for text in pages]
    return pdf_of(streams, annotation if link else b"")


def pdf_that_takes_hours():
    """Each form draws the next ten times."""
    entries = b"/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>>>>"
    forms = [pdf_stream(b"/X Do " * 10, entries % (4 + depth)) for depth in range(12)]
    last = pdf_stream(b"", b"/Subtype/Form/BBox[0 0 9 9]")
    return pdf_of([pdf_stream(b"/X Do")], b"", b"/XObject<</X 3 0 R>>", [*forms, last])


def pdf_that_takes_a_gigabyte():
    packer = zlib.compressobj()
    first, repeated = (
        packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    once = first + repeated * 1_000
    return pdf_of([pdf_stream(once).replace(b"/FlateDecode", b"[/FlateDecode/FlateDecode]")])


def calendar(*lines):
    every = ["BEGIN:VCALENDAR", "BEGIN:VEVENT", "UID:1", *lines, "END:VEVENT", "END:VCALENDAR", ""]
    return "\r\n".join(every)


def svg(inside):
    return f'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg">{inside}</svg>'


def signed(content):
    """Without content it is a detached signature."""
    inner = {"content_type": "data", "content": content}
    data = {"version": 1, "digest_algorithms": [], "encap_content_info": inner, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


def signed_as_a_stream(content):
    """With indefinite lengths and the content in pieces, as Outlook and OpenSSL can write it."""
    pieces = (content[start : start + 7] for start in range(0, len(content), 7))
    octets = b"".join(b"\x04%c%b" % (len(piece), piece) for piece in pieces)
    pkcs_7 = bytes.fromhex("06092a864886f70d0107")
    inner = b"\x30\x80%b\x01\xa0\x80\x24\x80%b" % (pkcs_7, octets) + bytes(6)
    return b"\x30\x80%b\x02\xa0\x80\x30\x80\x02\x01\x01\x31\0%b\x31\0" % (pkcs_7, inner) + bytes(6)


def tnef(*attributes):
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BHHI", 1, number, 6, len(value))
        + value
        + struct.pack("<H", sum(value) % 65536)
        for number, value in attributes
    )


def properties(*values):
    """Each of these has a length. A named property and a date come first."""
    named = struct.pack("<HH16xII6s2xI", 3, 0x8001, 1, 6, "ab\0".encode("utf-16le"), 7)
    content = struct.pack("<I", len(values) + 2) + named + struct.pack("<HH8x", 0x40, 0x39)
    for number, type_, value in values:
        content += struct.pack("<HHII", type_, number, 1, len(value))
        content += value + bytes(-len(value) % 4)
    return 0x9003, content


def rtf_body(source):
    return properties((0x1009, 0x102, compressed_rtf.compress(source.encode(), compressed=True)))
