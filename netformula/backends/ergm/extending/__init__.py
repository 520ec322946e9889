"""Terms that users write in Python, and a check of any term against its definition."""
