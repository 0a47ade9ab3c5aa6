"""Results that are pictures or matrices, not scores on a grid of cells."""
