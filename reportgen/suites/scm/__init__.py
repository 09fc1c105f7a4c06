"""Stochastic context models: images with exact rules, and how often a generator breaks each."""
