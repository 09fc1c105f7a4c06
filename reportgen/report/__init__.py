"""Saved results in; Markdown, figures and a site out. Nothing here imports torch."""
