"""Sublet against a tuned Slurm and stock CRIU, on the same machine: ./run bench."""
