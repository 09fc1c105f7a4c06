"""Inception Score, FID and their relatives."""
