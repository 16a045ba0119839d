"""Each command's arguments and help. The module of the same name, one folder up, does the work.

These import it only when they are called, so that help and completion load neither numpy nor rich.
"""
