"""What watches the server during a run."""
