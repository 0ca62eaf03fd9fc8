"""Saved models: the schema, the file, and the reader of format 1."""
