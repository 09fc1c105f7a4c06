"""The metrics of the images suite, a file for each. A new file here is found without further edits."""
