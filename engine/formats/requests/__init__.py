"""Files that list requests."""
