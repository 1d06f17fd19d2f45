import os
from base64 import b64encode
from pathlib import Path

import pytest
import trustme
from accounts import Account
from servers.dovecot import PASSWORD, Dovecot
from servers.relay import Relay
from support import assert_one_line_error, mails, spamfilter, write

from spamfilter.errors import SettingsError
from spamfilter.imap import login
from spamfilter.imap.address import Address
from spamfilter.imap.errors import LoginError, UnreachableError

VARIABLE = "SPAMFILTER_IMAP_PASSWORD"
TLS = "ssl = yes\nssl_cert = <$DIR/server.pem\nssl_key = <$DIR/server.pem"
AUTHORITY = trustme.CA()


@pytest.fixture(scope="module")
def server():
    server = Dovecot(TLS)
    certificate = AUTHORITY.issue_cert("localhost").private_key_and_cert_chain_pem
    server.write("server.pem", certificate.bytes().decode())
    with server:
        yield server


@pytest.fixture
def account(server, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    write("ca.pem", AUTHORITY.cert_pem.bytes())
    account = Account(server)
    account.put("INBOX", mails("ham", 1))
    return account


@pytest.fixture
def remote(monkeypatch):
    """Treat the test server as a host on a network."""
    monkeypatch.setattr(Address, "is_loopback", False)


@pytest.mark.usefixtures("remote")
@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_certificates_are_verified(account, scheme, monkeypatch):
    port = getattr(account.server, f"{scheme}_port")
    url = account.url_at(port, scheme, "localhost")
    with pytest.raises(UnreachableError, match="not trusted"):
        account.train(url=url)
    with pytest.raises(UnreachableError, match="mismatch"):
        account.train("--imap-ca-file", "ca.pem", url=account.url_at(port, scheme))
    assert account.train("--imap-ca-file", "ca.pem", url=url)["learned"]["ham"] == 1
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert account.train("--rescan", url=url)["known"] == 1


@pytest.mark.usefixtures("remote")
def test_no_password_is_sent_without_starttls():
    with Dovecot() as server, Relay(server.imap_port) as relay:
        account = Account(server)
        with pytest.raises(UnreachableError, match="offers no STARTTLS"):
            account.train(url=account.url_at(relay.port))
    assert all(line.endswith(b" CAPABILITY\r\n") for line in relay.lines)


def test_loopback_uses_starttls_only_with_a_ca_file(account):
    assert account.train()["learned"]["ham"] == 1
    with pytest.raises(UnreachableError, match="mismatch"):
        account.train("--imap-ca-file", "ca.pem")


def test_a_bad_ca_file_is_named(account):
    for path in ("missing.pem", write("empty.pem", b"")):
        with pytest.raises(SettingsError, match=f"cannot read certificates from {path}"):
            account.train("--imap-ca-file", path)


def test_a_token_comes_from_a_command_at_each_login(account, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    command = f"echo >> asked; printf '{PASSWORD}\\r\\nuser: other\\n'"
    write("config.toml", f'imap_auth = "xoauth2"\nimap_password_command = "{command}"'.encode())
    with Relay(account.server.imap_port) as relay:
        relay.before = lambda line: b"LIST" in line and len(relay.sent(b"LIST")) == 1
        summary = account.train("--config", "config.toml", url=account.url_at(relay.port))
    assert summary["learned"]["ham"] == 1
    assert len(relay.sent(b"AUTHENTICATE XOAUTH2")) == len(Path("asked").read_text()) == 2


@pytest.mark.parametrize("auth", ["password", "xoauth2"])
def test_a_wrong_secret_is_one_line_without_it(account, auth, monkeypatch):
    monkeypatch.setenv(VARIABLE, "wröng-sécret")
    done = spamfilter("imap", "watch", account.url, "--imap-auth", auth)
    assert_one_line_error(done, os.EX_NOPERM, "rejects the login")
    assert "cret" not in done.stderr.decode()


def test_a_password_that_the_server_repeats_is_not_shown(account, monkeypatch):
    def repeat(_client, _mechanism, answer):
        raise login.IMAPClient.Error(f"bad {b64encode(answer(b'')).decode()} {PASSWORD}")

    monkeypatch.setattr(login.IMAPClient, "sasl_login", repeat)
    with pytest.raises(LoginError, match=r"\(bad \.\.\. \.\.\.\)"):
        account.train("--imap-auth", "xoauth2")


@pytest.mark.parametrize("password", ['a"b\\c%{5}', "pässwört"])
def test_any_letter_may_be_in_a_password(monkeypatch, password):
    with Dovecot("passdb {\n driver = passwd-file\n args = $DIR/passwords\n}") as server:
        account = Account(server)
        server.write(
            "passwords", f"{account.user}:{{PLAIN.b64}}{b64encode(password.encode()).decode()}\n"
        )
        monkeypatch.setenv(VARIABLE, password)
        assert account.train()["folders"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "there is no password"),
        (("--imap-password-command", "echo secret; false"), "failed with exit code 1"),
        (("--imap-password-command", "true"), "printed nothing"),
    ],
)
def test_a_missing_password_is_explained(account, monkeypatch, options, cause):
    monkeypatch.delenv(VARIABLE)
    with pytest.raises(SettingsError, match=cause):
        account.train(*options)


def test_a_dead_server_is_one_line():
    with Dovecot() as server:
        account = Account(server)
        with pytest.raises(UnreachableError, match="imaps:// or imap://"):
            account.train(url=account.url_at(server.imap_port, "imaps"))
        server.stop()
        done = spamfilter("imap", "watch", account.url)
    assert_one_line_error(done, os.EX_UNAVAILABLE, "Connection refused")


def test_a_silent_server_times_out(account, monkeypatch):
    monkeypatch.setattr(login, "TIMEOUT", 0.2)
    with pytest.raises(UnreachableError, match="timed out"):  # the TLS port waits for us to speak
        account.train(url=account.url_at(account.server.imaps_port))
