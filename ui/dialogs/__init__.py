"""Questions to the user, and windows that show one thing."""
