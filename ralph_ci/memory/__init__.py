"""What runs remember, and the baseline that people keep."""
