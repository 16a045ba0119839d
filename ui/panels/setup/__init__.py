"""The form in which a scenario is set up."""
