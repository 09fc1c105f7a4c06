"""Readers for what users bring: pictures, image sets, point sets and receipts."""
