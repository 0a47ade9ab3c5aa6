"""Fit and predict, and give each row's information."""
