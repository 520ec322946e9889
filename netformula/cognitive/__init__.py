"""Cognitive social structures: one network as each of its members perceives it."""
