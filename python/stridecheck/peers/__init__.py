"""NumPy and PyTorch as backends. docs/peers.md says how they are called."""
