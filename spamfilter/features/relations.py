"""Name the ways in which a message's parts agree or disagree with its From address.

Spam can copy the words and layout of genuine mail, but seldom sends from, is signed by and links to
the domain that it names. A relation is only a name, such as `links-elsewhere`: what it says about
spam is learned. A part that is missing gives no relation.
"""

import re
from collections.abc import Iterator

from spamfilter.features.header import MAX_FIELD_CHARACTERS, Header
from spamfilter.features.sender import NAME_SPELLS_DOMAIN, Sender, sender_of, split_mailbox
from spamfilter.mail.authentication import Check, own_checks
from spamfilter.mail.domains import is_in_use, is_numeric, is_rented, registered
from spamfilter.mail.links import own_hosts, spelled_out
from spamfilter.mail.message import Message

MIN_NAME_LETTERS = 4
"""A shorter name is found in any text by chance."""
END_CHARACTERS = 500
"""How much of each end of the text is searched for the sender's domain."""
MAX_COMPARED = 50
"""How many hosts, links or signatures of one message are compared."""
PROVEN = "sender-proven"
CONSISTENT = frozenset({NAME_SPELLS_DOMAIN, "links-at-home", "list-links-at-home"})
"""With any of these, a message is at one with its From address."""

_ADDRESS_FIELDS = (("reply-to", "replies"), ("return-path", "bounces"), ("message-id", "id"))
_LIST_FIELDS = frozenset({"list-post", "mailing-list", "x-beenthere"})
_DOMAIN = re.compile(r"@([\w.-]++)")
_SIGNER = re.compile(r"(?:^|;)\s*+d=([\w.-]++)")

_Fields = dict[str, str]
"""The first value of each field, by its name in lower case."""


def relations_of(message: Message, header: Header, body: str, link_hosts: list[str]) -> list[str]:
    """List a message's relations. Without a From address it has none."""
    if not header.sender:
        return []
    fields = {name.lower(): value for name, value in reversed(message.fields)}
    sender = sender_of(header.from_field, header.sender)
    routes = _routes(message, fields, sender, link_hosts[:MAX_COMPARED])
    if not _LIST_FIELDS.isdisjoint(fields):
        # A discussion list puts its own domain in all these places.
        routes = [f"list-{route}" for route in routes]
    elif sender.naming != NAME_SPELLS_DOMAIN and _mentions(body, sender.owner):
        routes.append("text-spells-domain")
    return [sender.naming, *sender.oddities, *routes, *_addressing(fields, header, sender)]


def _mentions(body: str, owner: str) -> bool:
    """Look for a domain's name where a letterhead or a signature would be."""
    ends = f"{body[:END_CHARACTERS]}\n{body[-END_CHARACTERS:]}"
    return len(owner) >= MIN_NAME_LETTERS and owner.encode() in ends.encode().lower().translate(
        None, b" -"
    )


def _routes(message: Message, fields: _Fields, sender: Sender, link_hosts: list[str]) -> list[str]:
    """Compare the From domain with the others that the message names."""
    found, own = [], sender.domain
    for field, part in _ADDRESS_FIELDS:
        if field in fields and (host := _DOMAIN.search(fields[field], 0, MAX_FIELD_CHARACTERS)):
            found.append(f"{part}-at-home" if registered(host[1]) == own else f"{part}-elsewhere")
    linked = set(map(registered, link_hosts))
    place = _place(linked, own)
    found += (f"links-{place}", f"{sender.naming.removeprefix('name-')}+links-{place}")
    if link_hosts:
        found += _links(message, link_hosts, own)
    if message.images:
        hosts = own_hosts(message.images[:MAX_COMPARED])
        found.append(f"images-{_place(set(map(registered, hosts)), own, linked)}")
    if way_out := fields.get("list-unsubscribe", "")[:MAX_FIELD_CHARACTERS]:
        hosts = own_hosts(spelled_out(way_out)) + _DOMAIN.findall(way_out)
        found.append(f"unsubscribe-{_place(set(map(registered, hosts)), own, linked)}")
    if checks := own_checks(message.fields) if "authentication-results" in fields else []:
        found += _authentication(checks, sender)
    if "dkim-signature" in fields and all(check.method != "dkim" for check in checks):
        found.append(f"signed-{_place(_signers(message), own)}")
    return found


def _place(domains: set[str], own: str, linked: set[str] | None = None) -> str:
    if own in domains:
        return "at-home"
    if linked and not linked.isdisjoint(domains):
        return "with-links"
    return "elsewhere" if domains else "nowhere"


def _links(message: Message, hosts: list[str], own: str) -> Iterator[str]:
    if any(map(is_numeric, hosts)):
        yield "link-to-ip-address"
    if any(map(is_rented, hosts)):
        yield "link-to-rented-host"
    if all(is_rented(host) or is_numeric(host) for host in hosts):
        yield "links-to-nobodys-domain"
    if message.links:
        targets = len({link.partition("#")[0] for link in message.links[:MAX_COMPARED]})
        yield "links-to-one-page" if targets == 1 else "links-to-several-pages"
    for text, address in message.link_labels[:MAX_COMPARED]:
        shown, target = own_hosts([text if "://" in text else f"://{text}"]), own_hosts([address])
        if shown and target and "@" not in text and is_in_use(shown[0]):
            named = registered(shown[0])
            if named == registered(target[0]):
                yield "link-shows-its-target"
            else:
                # Bulk senders count clicks by sending their own addresses through a service.
                yield "link-shows-sender" if named == own else "link-shows-other-site"


def _signers(message: Message) -> set[str]:
    """Return the domains that claim to have signed. Only a server's check can confirm them."""
    signatures = [value for name, value in message.fields if name.lower() == "dkim-signature"]
    signers = (_SIGNER.search(value) for value in signatures[:MAX_COMPARED])
    return {registered(signer[1]) for signer in signers if signer}


def _authentication(checks: list[Check], sender: Sender) -> Iterator[str]:
    passed = [check for check in checks if check.result == "pass"]
    is_proven = any(
        check.domain == sender.domain or (check.method == "dmarc" and not check.domain)
        for check in passed
    )
    state = "proven" if is_proven else "unproven"
    yield PROVEN if is_proven else "sender-unproven"
    yield f"{sender.naming.removeprefix('name-')}+{state}"
    # This one learns whether a domain's mail was authenticated when it was taught.
    yield f"{state}:{sender.domain}"
    for method in {check.method for check in checks}:
        if domains := {check.domain or sender.domain for check in passed if check.method == method}:
            yield f"{method}-passes-{_place(domains, sender.domain)}"
        elif any(check.method == method and "fail" in check.result for check in checks):
            yield f"{method}-fails"
        else:
            yield f"{method}-is-unknown"


def _addressing(fields: _Fields, header: Header, sender: Sender) -> Iterator[str]:
    """Compare the first recipient with the sender and the subject."""
    name, address = split_mailbox(fields.get("to", "")[:MAX_FIELD_CHARACTERS].partition(">")[0])
    mailbox, at, host = address.partition(",")[0].partition("@")
    subject = header.subject.casefold()
    if not at:
        yield "to-nobody"
    elif address == header.sender:
        yield "to-its-sender"
    elif _LIST_FIELDS.isdisjoint(fields):
        if registered(host) == sender.domain:
            yield "to-senders-domain"
        mailbox, name = mailbox.partition("+")[0], name.partition(" ")[0]
        if name != mailbox and len(name) >= MIN_NAME_LETTERS and name in subject:
            yield "subject-has-your-name"
        elif len(mailbox) >= MIN_NAME_LETTERS and mailbox in subject:
            yield "subject-has-your-mailbox"
        if len(mailbox) >= MIN_NAME_LETTERS and mailbox == sender.name:
            yield "name-is-your-mailbox"
    if subject.startswith("re:"):
        is_reply = "in-reply-to" in fields or "references" in fields
        yield "reply-to-a-message" if is_reply else "reply-to-nothing"
