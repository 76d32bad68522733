"""Data sets of recordings: fetching, reading, preparing and dividing them."""
