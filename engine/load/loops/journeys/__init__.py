"""The loops of a plan with journeys. Its plain requests go through them too, as journeys of one step."""
