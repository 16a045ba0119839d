"""The Run page and its plots."""
