"""Progress, tables and messages."""
