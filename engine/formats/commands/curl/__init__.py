"""curl's command line."""
