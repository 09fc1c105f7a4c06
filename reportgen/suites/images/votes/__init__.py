"""People's judgments."""
