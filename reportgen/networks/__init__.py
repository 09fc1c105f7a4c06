"""Devices, weights, encoders and the feature cache."""
