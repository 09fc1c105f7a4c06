"""What is done with a finished report: verifying, signing, comparing and publishing it."""
