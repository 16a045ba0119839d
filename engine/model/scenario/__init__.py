"""What to send and how: a scenario, its checks, and its schedule."""
