"""The figures of one run, or of a part of it."""
