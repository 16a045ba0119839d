"""Servers with known behaviour."""
