"""Grow trees into one flat format, partition a table with them, and share out its rows."""
