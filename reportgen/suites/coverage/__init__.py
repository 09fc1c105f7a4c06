"""Coverage: sets of points against known modes."""
