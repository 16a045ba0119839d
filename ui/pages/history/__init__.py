"""The History page and its plots."""
