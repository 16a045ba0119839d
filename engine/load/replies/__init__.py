"""Replies: their headers and bodies, their labels, and why none came."""
