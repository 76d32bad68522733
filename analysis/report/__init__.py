"""The sections, figures and files of the report."""
