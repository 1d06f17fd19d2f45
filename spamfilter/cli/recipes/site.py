"""Where a site keeps its daemon, and how each server spells that."""

import grp
import json
import os
import pwd
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from spamfilter.cli.options import Setting
from spamfilter.cli.recipes import sieve
from spamfilter.cli.settings import (
    CONFIG,
    COPIES,
    MAX_MESSAGE_BYTES,
    MILTER,
    MODEL,
    SOCKET_GROUP,
    SOCKET_MODE,
    SPAMD,
    SPAMD_MODE,
    Settings,
)
from spamfilter.server.address import LOOPBACK, Address, TcpAddress, UnixAddress
from spamfilter.server.policy import SITE

_OWNER, _MAIL_USER = "spamfilter", "vmail"
_MODEL, _CONFIG = "/var/lib/spamfilter", "/etc/spamfilter/config.toml"
_SPAMD_SOCKET = UnixAddress("/run/spamfilter/spamd.sock")
_SPAMD_MODE = "0666"
"""Dovecot's LMTP runs spamc without supplementary groups, so no group would let it in."""
_POSTFIX_QUEUE = "/var/spool/postfix/"
_POSTFIX_SOCKET = UnixAddress(f"{_POSTFIX_QUEUE}spamfilter/milter.sock")
_SENDMAIL_SOCKET = UnixAddress("/run/spamfilter/milter.sock")
_ON_THIS_HOST = {"0.0.0.0": LOOPBACK, "localhost": LOOPBACK, "::": "::1"}
_FIRST_OPEN_PORT = 1024


def values(
    server: str, settings: Settings, owner: str | None, mail_user: str | None
) -> dict[str, str]:
    """Return all that a recipe for the daemon can name."""
    model, config = _path(settings, MODEL, _MODEL), _path(settings, CONFIG, _CONFIG)
    copies = _path(settings, COPIES, _MODEL) if "://" in model else None
    owner = owner or _owner_of(copies or model)
    mode, group = settings[SOCKET_MODE], settings[SOCKET_GROUP]
    spamd_mode = settings[SPAMD_MODE] or (mode if settings.is_given(SOCKET_MODE) else _SPAMD_MODE)
    size = settings[MAX_MESSAGE_BYTES]
    spamd = settings[SPAMD] or [_SPAMD_SOCKET]
    usual_milter = _SENDMAIL_SOCKET if server == "sendmail" else _POSTFIX_SOCKET
    milter = settings[MILTER] or [usual_milter]
    is_in_queue = server == "postfix" and milter[0] == _POSTFIX_SOCKET
    actual_group = group or ("postfix" if is_in_queue else _group_of(owner))
    socket, socket_mode = (
        (milter[0], mode) if server in ("postfix", "sendmail") else (spamd[0], spamd_mode)
    )
    access = (
        f" (group {actual_group}, mode {socket_mode})" if isinstance(socket, UnixAddress) else ""
    )
    return {
        "model": shlex.quote(model),
        "folder": shlex.quote(copies or model),
        "config": shlex.quote(config),
        "config_file": config,
        "owner": owner,
        "site": SITE,
        "socket_group": group or "",
        "size": str(size),
        "socket": f"{socket}{access}",
        "settings": _as_toml(
            model=model,
            copies=copies,
            spamd=list(map(str, spamd)),
            spamd_mode=spamd_mode,
            socket_mode=mode,
            socket_group=group,
            max_message_bytes=size,
        ),
        "milter_setting": _as_toml(milter=list(map(str, milter))),
        **sieve.values(),
        **_milter_values(_target(milter[0]), owner, actual_group),
        **_spamd_values(_target(spamd[0]), size, mail_user),
        **_unit_values([*spamd, *milter]),
    }


def printable_location(location: str) -> str:
    """Make a path absolute, or leave the password out of a URL."""
    if "://" not in location:
        return os.path.abspath(location)
    from spamfilter.store.shared import without_password  # noqa: PLC0415 - slow to load

    return without_password(location)


def _path(settings: Settings, setting: Setting[str], otherwise: str) -> str:
    """The defaults are in the home of whoever runs this, which is no place for the daemon."""
    return printable_location(settings[setting]) if settings.is_given(setting) else otherwise


def _owner_of(model: str) -> str:
    with suppress(OSError, KeyError):
        if os.stat(model).st_uid:  # the daemon is not to run as root
            return Path(model).owner()
    return _OWNER


def _group_of(user: str) -> str:
    with suppress(KeyError):
        return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name
    return user


def _target(address: Address) -> Address:
    """Return where a client on this host connects."""
    if isinstance(address, TcpAddress):
        return address._replace(host=_ON_THIS_HOST.get(address.host, address.host))
    return address


def _as_toml(**table: object) -> str:
    given = {key: value for key, value in table.items() if value is not None}
    return "\n".join(f"{key} = {json.dumps(given[key], ensure_ascii=False)}" for key in given)


def _milter_values(address: Address, owner: str, group: str) -> dict[str, str]:
    clear = ""
    if isinstance(address, TcpAddress):
        postfix, sendmail, prepare = f"inet:{address}", f"inet:{address.port}@{address.host}", ""
    else:
        postfix, sendmail = f"unix:{address.path.removeprefix(_POSTFIX_QUEUE)}", str(address)
        prepare = f"# The user postfix must be able to write to {address.path}; see socket_group.\n"
    if address == _POSTFIX_SOCKET:
        # The setgid bit gives the socket its group, which the daemon then need not be in.
        folder = os.path.dirname(address[0])
        prepare = f"install -d -o {owner} -g {group} -m 2750 {folder}\n"
        clear = f"\n#   rm -r {folder}"
    return {
        "postfix_address": postfix,
        "sendmail_address": sendmail,
        "prepare_socket": prepare,
        "clear_socket": clear,
    }


def _spamd_values(address: Address, size: int, mail_user: str | None) -> dict[str, str]:
    if isinstance(address, TcpAddress):
        exim, options = f"{address.host} {address.port}", f"-d {address.host} -p {address.port}"
        mail_user = address.host  # over TCP, only the address counts
    else:
        exim, options = address.path, f"-U {shlex.quote(address.path)}"
    with suppress(KeyError):
        mail_user = mail_user or pwd.getpwnam(_MAIL_USER).pw_name
    return {
        "exim_address": exim,
        "rspamd_address": json.dumps(str(address).removeprefix("unix:"), ensure_ascii=False),
        "spamc": shutil.which("spamc") or "/usr/bin/spamc",
        "spamc_options": f"{options} -s {size}",
        "teachers_setting": _as_toml(teachers=[mail_user] if mail_user else []),
    }


def _unit_values(addresses: list[Address]) -> dict[str, str]:
    folders = {os.path.dirname(each.path) for each in addresses if isinstance(each, UnixAddress)}
    ports = [each.port for each in addresses if isinstance(each, TcpAddress)]
    is_privileged = any(port < _FIRST_OPEN_PORT for port in ports)
    return {
        "socket_folders": shlex.join(f"-{folder}" for folder in sorted(folders)),
        "capabilities": "CAP_NET_BIND_SERVICE" if is_privileged else "",
    }
