"""One run: set-up, and the workers or hosts that send its load."""
