"""Linear heads on frozen encoders, fitted with NumPy and SciPy."""
