"""Refuse a command line on which spam could pass for a MAILDIR, and so be taken for ham."""

from typing import Any

from typer.core import TyperCommand, TyperOption

from spamfilter.errors import UsageError


class LabelledCommand(TyperCommand):
    """A command with `--spam PATH`, `--ham PATH` and MAILDIR arguments."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """In `--spam junk/*`, the option takes only the first path, whatever stands between."""
        options = [param for param in self.params if isinstance(param, TyperOption)]
        valued = {name for option in options if not option.is_flag for name in option.opts}
        words, label = iter(args), None
        for word in words:
            name = word.partition("=")[0]
            if name in ("--spam", "--ham"):
                label = name
            if word in valued:
                next(words, None)
            elif word == "--" or word == "-" or not word.startswith("-"):
                path = next(words, None) if word == "--" else word
                if path is not None and label == "--spam":
                    raise UsageError(
                        f"--spam takes one path, but {path} follows it; "
                        "repeat --spam, name the folder that holds them, or put a MAILDIR first"
                    )
        return super().parse_args(ctx, args)
