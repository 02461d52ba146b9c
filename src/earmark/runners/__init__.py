"""Running tasks: in worker processes, on a Dask cluster, or at a service."""
