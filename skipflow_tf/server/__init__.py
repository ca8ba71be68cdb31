"""A scorer behind HTTP. It keeps nothing between requests. See docs/server.md."""
