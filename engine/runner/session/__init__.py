"""One run: its workers, and collecting what they report."""
