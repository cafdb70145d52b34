"""Data beyond memory: streamed Parquet and Dask."""
