"""The Compare page and its plots."""
