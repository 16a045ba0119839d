"""Times when the server answered nothing, or far later than usual, while the engine kept time."""
