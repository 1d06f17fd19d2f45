"""Measure the filter on labelled mail.

`spool` stores the messages, and `corpus` chooses and orders them. `protocols` scores each with a
model that has not learned it. `findings` runs all that and draws the conclusions, with `metrics`
and `decisions`.
"""
