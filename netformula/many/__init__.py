"""Fit many models, each by itself, and combine their estimates."""
