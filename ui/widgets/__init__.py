"""Widgets that pages, panels and dialogs share."""
