"""Tell from the words of a server's refusal whether it means later or never.

RFC 5530 has codes for that, but Gmail, Exchange and others say it in prose.
"""

import re

_NEVER_CODE = re.compile(
    r"\[(AUTHENTICATIONFAILED|AUTHORIZATIONFAILED|EXPIRED|NONEXISTENT|NOPERM|TRYCREATE)\]",
    re.IGNORECASE,
)
_LATER_CODE = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT|THROTTLED)\]", re.IGNORECASE)
_ABOUT_THE_SECRET = re.compile(
    r"password|credential|attempts|failures|failed logins|authentication failed|\blocked",
    re.IGNORECASE,
)
_LATER = re.compile(
    r"is throttled|rate limit|bandwidth limit|(too many|number of) (\w+ )?(connections|sessions)"
    r"|too many (commands|requests)|connection limit|again later|try later|temporarily"
    r"|temporary (\w+ )?(error|failure|problem)|(server|service|system) (is )?(too )?(busy|unavail)"
    r"|authenticated but not connected",
    re.IGNORECASE,
)
_EXCHANGE_PAUSE = re.compile(r"Backoff Time: (\d{1,9}) milliseconds", re.IGNORECASE)


def means_later(said: str) -> bool:
    """Tell whether the server is only busy. "Too many attempts, try again later" is not that."""
    if _NEVER_CODE.search(said):
        return False
    return bool(_LATER_CODE.search(said) or (_LATER.search(said) and not blames_secret(said)))


def blames_secret(said: str) -> bool:
    """Tell whether the server speaks of a wrong password, so that another try could do harm."""
    return bool(_NEVER_CODE.search(said) or _ABOUT_THE_SECRET.search(said))


def suggested_pause(said: str) -> float:
    """Return the seconds that the server asks us to wait, or 0."""
    found = _EXCHANGE_PAUSE.search(said)
    return int(found[1]) / 1_000 if found else 0
