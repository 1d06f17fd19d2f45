"""The cap on a model's size. Apart, as the settings must load without NumPy."""

DEFAULT_MAX_MEGABYTES = 256
MIN_MAX_MEGABYTES = 25
"""The scoring table alone takes 17 MB."""
MAX_MAX_MEGABYTES = 1_000_000
