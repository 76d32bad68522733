"""What the steps share: events, files, errors and the executor."""
