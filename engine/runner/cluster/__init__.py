"""Hosts that are the workers of a Dask cluster."""
