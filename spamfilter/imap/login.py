"""Connect and log in. A secret is sent only over verified TLS or loopback, and is never shown."""

import os
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import NamedTuple

from imapclient import IMAPClient, SocketTimeout

from spamfilter.errors import SettingsError, cause_of
from spamfilter.imap import refusals
from spamfilter.imap.address import Address
from spamfilter.imap.client import FAILURES, Client, unquoted_cause
from spamfilter.imap.errors import BusyError, LoginError, UnreachableError

TIMEOUT = SocketTimeout(connect=20, read=120)
"""The seconds that a server may be silent. Opening a large folder for the first time is slow."""


class Access(NamedTuple):
    """All that it takes to reach an account."""

    address: Address
    secret: Callable[[], str]
    """Returns the password or token. It is called at each login, as tokens expire."""
    is_token: bool = False
    ca_file: str | None = None


def connect(access: Access) -> Client:
    """Return a connection that is logged in."""
    return Client(partial(_open_connection, access), access.address.server)


def _open_connection(access: Access) -> IMAPClient:
    address, context = access.address, _tls_context(access.ca_file)
    secret = access.secret()
    client = None
    try:
        client = IMAPClient(
            address.host,
            address.port,
            ssl=address.starts_with_tls,
            ssl_context=context,
            timeout=TIMEOUT,
        )
        # IMAPClient writes some commands in two parts, and the second would wait 40 ms.
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not address.starts_with_tls and _needs_starttls(client, access):
            if not client.has_capability("STARTTLS"):
                raise UnreachableError(
                    f"{address.server} offers no STARTTLS, so the password was not sent; "
                    "use imaps://"
                )
            client.starttls(context)
        _log_in(client, access, secret)
    except BaseException as error:
        if client:
            with suppress(OSError):
                client.shutdown()
        if isinstance(error, FAILURES):
            raise _unreachable(address, error) from None
        raise
    return client


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise SettingsError(
            f"cannot read certificates from {ca_file} ({cause_of(error)}); "
            "name a PEM file with --imap-ca-file"
        ) from error


def _needs_starttls(client: IMAPClient, access: Access) -> bool:
    peer = ip_address(client.socket().getpeername()[0])
    if not (access.address.is_loopback and peer.is_loopback):
        return True
    # A local server's certificate is seldom valid, so TLS is used only where someone asks for it.
    is_wanted = access.ca_file is not None or client.has_capability("LOGINDISABLED")
    return bool(is_wanted and client.has_capability("STARTTLS"))


def _log_in(client: IMAPClient, access: Access, secret: str) -> None:
    user = access.address.user
    sasl = f"user={user}\1auth=Bearer {secret}\1\1" if access.is_token else f"\0{user}\0{secret}"
    payload = os.fsencode(sasl)
    try:
        if access.is_token or not payload.isascii() or client.has_capability("LOGINDISABLED"):
            # After a bad token, the server sends details and waits for an empty line.
            answers = iter([payload])
            client.sasl_login(
                "XOAUTH2" if access.is_token else "PLAIN", lambda _: next(answers, b"")
            )
        else:
            client.login(_quoted(user), secret)
    except IMAPClient.Error as error:
        cause = error.__context__ or error  # IMAPClient calls even a broken line a failed login
        said = unquoted_cause(cause)
        for echo in (b64encode(payload).decode(), _quoted(secret), secret):
            said = said.replace(echo, "...")
        if refusals.means_later(said):
            raise BusyError(access.address.server, said) from None
        if isinstance(cause, IMAPClient.AbortError) and not refusals.blames_secret(said):
            raise UnreachableError(
                f"cannot log in to {access.address.server} just now ({said}); try again later"
            ) from None
        raise LoginError(
            f"{access.address.server} rejects the login of {user} ({said}); "
            f"check the user name and the {'token' if access.is_token else 'password'}"
        ) from None


def _quoted(text: str) -> str:
    """Make an IMAP string, which imaplib does for the password but not for the user."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _unreachable(address: Address, error: BaseException) -> UnreachableError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return UnreachableError(
            f"the certificate of {address.server} is not trusted ({error.verify_message}); "
            "check the host's name, or give its authority's certificate with --imap-ca-file"
        )
    said = unquoted_cause(error)
    if isinstance(error, IMAPClient.Error) and refusals.means_later(said):
        return BusyError(address.server, said)
    return UnreachableError(
        f"cannot connect to {address.server} ({said}); "
        "check the host, the port, and whether it takes imaps:// or imap://"
    )
