"""Time gpusub beside its peers, in one run."""
