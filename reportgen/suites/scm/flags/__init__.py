"""Flags: eight patterns of bright and dark squares, filled with independent pixels."""
