"""What plots are made of and what they read, without Qt. `charts` defines each of them."""
