"""Pure functions on the bytes of one message: its header, its identity and what it shows.

`message.parse` is the way in. It has `parts` cut the MIME tree, `shown` choose the parts that a
mail reader displays, `decoding` turn them into text and `markup` render any HTML. Damage never
raises an error: functions add one word for each kind of damage to a list of `defects`.

To repeat a group in a pattern, write `(?>...)*+`, which takes no memory for each repetition.
Python before 3.11.5, as in Debian 12, matches the more usual `(?:...)*+` wrongly.
"""
