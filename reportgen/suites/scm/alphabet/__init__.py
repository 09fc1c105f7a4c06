"""Alphabet: a grid of letters with fixed counts and fixed pairs."""
