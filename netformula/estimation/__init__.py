"""What the back ends share in fitting a model."""
