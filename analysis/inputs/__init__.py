"""A score table, and the files beside it."""
