"""Checks and times the GPU providers."""
