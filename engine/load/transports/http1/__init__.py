"""HTTP/1.x: the fast transport, and what the aiohttp transport shares with it."""
