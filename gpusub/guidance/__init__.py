"""The teacher and the students of guided selection."""
