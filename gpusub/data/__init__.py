"""The data edge: any frame or file into one encoded table, and chosen rows back out."""
