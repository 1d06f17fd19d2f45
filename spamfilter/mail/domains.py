"""Tell who a host name belongs to, by the copy of the Public Suffix List that pslr holds."""

from functools import lru_cache

import pslr


@lru_cache(maxsize=4096)
def registered(host: str) -> str:
    """Return the domain that someone registered, in lower case. An IP address stands for itself.

    >>> registered("Mail.Shop.co.uk"), registered("192.0.2.1"), registered("localhost")
    ('shop.co.uk', '192.0.2.1', 'localhost')
    """
    return host if is_numeric(host) else pslr.privatesuffix(host) or host.lower()


def is_numeric(host: str) -> bool:
    """Tell an IPv4 address from a name, as no top-level domain ends in a digit."""
    return host[-1:].isdigit() and "xn--" not in host


@lru_cache(maxsize=4096)
def is_rented(host: str) -> bool:
    """Tell whether a host is one of those that a hosting service gives to any customer."""
    return pslr.publicsuffix(host) != pslr.publicsuffix(host, icann_only=True)


def is_in_use(host: str) -> bool:
    """Tell a host name from other words with dots, such as a file's name."""
    return pslr.is_private(host, accept_unknown=False)
