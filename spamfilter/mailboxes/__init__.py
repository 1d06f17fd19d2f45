"""Mail on disk: find it, read it, and tell what its folder and its marks say about it.

`tree` lists the files, and `reader` turns them into messages. `places` gives each folder a role,
and `marks` describes each message's flags. `rules`, which IMAP accounts share, turns a role and
marks into a label.
"""
