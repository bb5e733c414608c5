"""Compares the three ways of sharing on the trace of CEA's Curie, for docs/simulation.md."""
