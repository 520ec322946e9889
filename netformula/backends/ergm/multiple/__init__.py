"""Models of many networks, and of networks over time."""
