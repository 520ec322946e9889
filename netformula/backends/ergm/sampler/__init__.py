"""The Markov chain on networks."""
