"""Everything that works without a window. Only `api` is public."""
