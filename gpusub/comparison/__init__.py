"""Compare selectors and sizes for a learner and a metric, on held-out rows."""
