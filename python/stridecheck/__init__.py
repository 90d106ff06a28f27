"""The parts of stridecheck that are written in Python."""
