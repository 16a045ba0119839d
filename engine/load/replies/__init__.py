"""Replies: their headers and bodies, their labels, events and timings, and why none came."""
