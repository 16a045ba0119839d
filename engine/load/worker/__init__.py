"""The worker process, and its housekeeping."""
