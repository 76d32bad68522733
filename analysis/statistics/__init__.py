"""Designs, tests and intervals."""
