"""Reading and writing files: atomic writes, Parquet, JSON, checksums, the cache, git and DVC."""
