"""Exponential-family random graph models."""
