"""Secrets in any text: where they stand, and removing known ones however they are encoded."""
