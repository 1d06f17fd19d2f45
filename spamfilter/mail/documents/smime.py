"""Take the content out of opaque-signed S/MIME (RFC 8551). The signature is not checked."""

from collections.abc import Iterator

from asn1crypto.cms import ContentInfo

from spamfilter.mail import header
from spamfilter.mail.documents.formats import File, Format, embedded


def unpack(content: bytes, _charset: str) -> Iterator[File]:
    """Yield what was signed: a MIME entity or, as in `contract.pdf.p7m`, a bare document."""
    signed = ContentInfo.load(content)["content"]["encap_content_info"]["content"].native
    documents = [] if header.starts_with_field(signed) else embedded(signed)
    yield from documents or [File(Format.MESSAGE, signed)]
