"""Experiments built on sweeps."""
