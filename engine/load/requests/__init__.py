"""What each request is."""
