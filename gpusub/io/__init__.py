"""Read tables from files, and write chosen rows back with their values intact."""
