"""Whether samples show the class that was asked for."""
