"""Rows that come a chunk at a time, from Parquet, a backed AnnData object or Dask."""
