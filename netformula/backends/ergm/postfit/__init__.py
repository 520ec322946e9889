"""What follows a fit: simulation, goodness of fit, diagnostics and predictions."""
