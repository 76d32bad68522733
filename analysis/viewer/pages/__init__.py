"""The viewer's page, its style and its scripts."""
