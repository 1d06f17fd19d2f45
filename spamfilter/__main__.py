"""Run the command as `python -m spamfilter`."""

from spamfilter.cli.main import main

main()
