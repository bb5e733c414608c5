"""Sublet against a tuned Slurm, with the same commands on the same machine: ./run bench."""
