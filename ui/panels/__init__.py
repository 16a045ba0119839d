"""Forms, lists and pages."""
