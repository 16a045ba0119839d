"""A run in; a summary, findings or a comparison out."""
