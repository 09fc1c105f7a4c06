"""How well samples rebuild their reference pictures."""
