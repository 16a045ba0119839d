"""What a reader of one run should know. Each finding is one function, listed in `catalog.py`."""
