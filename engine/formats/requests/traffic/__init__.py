"""Recorded traffic: access logs, HAR files and lists of URLs."""
