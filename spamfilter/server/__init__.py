"""The daemon: milter and spamd protocols, and the processes that serve them."""
