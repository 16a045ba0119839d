"""What the readers of results share."""
