"""Each command's arguments and help. The module of the same name in `work/` does the work.

These import it only when they are called, so that help and completion load neither numpy nor rich.
"""
