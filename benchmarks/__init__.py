"""Side-by-side timings and slow accuracy checks. `python -m benchmarks` runs them."""
