"""Whole jobs, built on the loop."""
