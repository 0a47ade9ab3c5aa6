"""Choose given numbers of rows within groups, uniformly or by twinning."""
