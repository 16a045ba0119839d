"""The run file, the library and scenario files."""
