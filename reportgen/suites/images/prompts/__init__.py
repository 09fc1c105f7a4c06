"""How well samples follow their prompts."""
