"""Jobs, background work and faults."""
