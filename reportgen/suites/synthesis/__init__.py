"""Rebuilding a target picture from noise by descending a perceptual loss."""
