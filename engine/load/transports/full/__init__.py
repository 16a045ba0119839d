"""The full-featured transport, on aiohttp: proxies, redirects and cookies, at a tenth of the speed."""
