"""Whether a scenario makes sense, and what in it the user has to accept."""
