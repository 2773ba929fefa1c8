"""Batch normalisation's constants, which are torch's defaults."""

EPSILON = 1e-5
MOMENTUM = 0.1
