"""The Library page: every run in a table."""
