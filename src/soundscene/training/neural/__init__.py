"""Train a network with PyTorch."""
