"""The run file: recording, writing and reading."""
