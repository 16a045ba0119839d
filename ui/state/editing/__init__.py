"""What the scenario's editors work on: its items, bodies, templates and replies."""
