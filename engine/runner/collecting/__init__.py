"""Turns what workers and relays report into one recording."""
