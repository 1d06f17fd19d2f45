"""Turn HTML into the text that it shows and the addresses that it points to. Never fetches.

No tree is built. A conforming parser takes quadratic time on deep nesting and gigabytes on open
formatting tags, so it could be given only a document's start, which padding can fill.
"""
