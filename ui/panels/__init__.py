"""The URL bar, the form, the library and the start screen."""
