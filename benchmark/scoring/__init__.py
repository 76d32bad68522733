"""Scoring what lies on disk, and the files that hold scores."""
