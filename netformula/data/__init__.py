"""Networks, events and their readers: checked once, then immutable."""
