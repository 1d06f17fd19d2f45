"""Train on an IMAP account, and watch it for new spam.

`training` and `watching` are the two commands. Each reads folders through a `scan`, which fetches
messages with the `client` and looks up in the `journal` where each was seen before. `decisions`,
which is pure, then says whether to learn, classify or skip the message.
"""
