"""When each request is sent."""
