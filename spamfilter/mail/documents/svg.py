"""Prepare SVG for the HTML parser, which knows its syntax and expands no XML entity."""

import re

_PREFIX = r"(?<=[<\s/])(?:svg|xlink):(?=\w)"
# Each of these places its text anew, so it does not continue the word before it.
_NEW_TEXT = r"<(?=text|flowPara|tspan\s[^<>]{0,500}?\b(?:x|y|dy)\s*=)"
_NEVER_DRAWN = r"(?s)<(desc|metadata)>.*?(?:</\1>|\Z)"


def svg_as_html(source: str) -> str:
    """Return HTML with the text and the links that an SVG picture shows."""
    drawn = re.sub(_NEVER_DRAWN, "", re.sub(_PREFIX, "", source))
    return re.sub(_NEW_TEXT, " <", drawn)
