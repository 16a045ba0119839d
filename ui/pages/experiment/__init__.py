"""The Experiment page and its plots."""
