"""Read the files in a message that can show text: PDFs, invitations, signed mail and the like.

`formats` recognises a file by its first bytes. Text, HTML and SVG are read like a body. Every other
format has a module with a function `unpack`, which turns it into simpler files: text, HTML, a
message or further documents. Those modules load slow libraries and parse what a stranger wrote, so
`unpacking` imports them on demand and runs them in a child process with limits.
"""
