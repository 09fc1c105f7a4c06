"""Errors, result types, gates, intervals and storage: what every other layer shares."""
