"""What a selection returns, and how it is shown."""
