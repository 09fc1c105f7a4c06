"""A whole suite in the fewest lines: how bright the pictures are."""
