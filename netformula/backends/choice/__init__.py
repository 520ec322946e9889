"""Choice models on a long table: the logit, and its linear and decomposed context forms."""
