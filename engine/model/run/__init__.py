"""What a run leaves: its description, records and findings."""
