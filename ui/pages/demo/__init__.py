"""The Demo page and its plots."""
