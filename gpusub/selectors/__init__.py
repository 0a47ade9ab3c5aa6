"""One selection method per file, over a base class that validates once."""
