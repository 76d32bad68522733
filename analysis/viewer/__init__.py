"""The pages on which a folder's results can be seen, heard and reviewed."""
