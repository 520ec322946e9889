"""Relational event models: who acts on whom next, and when, given all that came before."""
