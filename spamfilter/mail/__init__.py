"""Pure functions on the bytes of one message: its header, its identity and what it shows.

Patterns repeat a group as `(?>...)*+`, which takes no memory for each round. With `(?:...)*+`,
Python before 3.11.5, as in Debian 12, keeps the text of the round that failed.
"""
