"""The controller's side of other machines: links to their relays, and what passes over them."""
