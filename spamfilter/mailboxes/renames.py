"""Find a Maildir's message again after a mail client has moved it to `cur` or changed its flags."""

import os
import re
from contextlib import suppress

_FLAGS = re.compile(r"[:;!]2,[A-Za-z]*$")


class RenamedFiles:
    """Finds renamed files in a cached listing, so that thousands of renames cost one listing."""

    def __init__(self) -> None:
        self._maildir = ""
        self._paths: dict[str, str] = {}

    def follow(self, path: str) -> str | None:
        """Return where the message that lay at `path` is now, unless it has left its Maildir."""
        folder, name = os.path.split(path)
        maildir, unique = os.path.dirname(folder), _FLAGS.sub("", name)
        known = self._paths.get(unique)
        if maildir != self._maildir or (known and not os.path.lexists(known)):
            self._maildir, self._paths = maildir, {}
            for place in (os.path.join(maildir, "new"), os.path.join(maildir, "cur")):
                with suppress(OSError), os.scandir(place) as entries:
                    self._paths |= {_FLAGS.sub("", entry.name): entry.path for entry in entries}
        return self._paths.get(unique)
