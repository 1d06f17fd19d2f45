"""Mail on disk: find it, open it, and tell what its folder says about it."""
