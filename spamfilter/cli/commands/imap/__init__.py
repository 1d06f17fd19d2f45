"""`spamfilter imap`: its two commands, and the session that they share."""
