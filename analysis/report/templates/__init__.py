"""The report's page and style."""
