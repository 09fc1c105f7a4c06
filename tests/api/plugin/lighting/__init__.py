"""A package that adds a metric and a suite."""
