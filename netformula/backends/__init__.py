"""The back ends: each turns terms and data into a model, and fits it."""
