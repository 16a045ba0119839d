"""HTTP/2, over TLS or in clear text with prior knowledge."""
