"""The robust wrapper: how much error in the statistics a finding survives."""
