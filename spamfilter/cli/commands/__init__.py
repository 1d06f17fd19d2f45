"""What each command does, given its arguments and settings. `declarations` has their help."""
