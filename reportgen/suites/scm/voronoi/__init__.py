"""Voronoi: flat cells whose shade rises with their area."""
