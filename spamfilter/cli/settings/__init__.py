"""Each setting, defined once: its flag, its variable and its key in the settings file."""
