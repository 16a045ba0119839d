"""What a reply hands to later requests. Only a worker that needs one of these imports it."""
