"""Tables that Dask supplies a partition at a time."""
