"""What the window does when asked: one file for each kind of request."""
