"""Pure array maths: no files, no pages."""
