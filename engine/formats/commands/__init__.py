"""Command lines: other tools' in, and ours out."""
