noise-only:
  kind: noise-only
  source: ${noise.street}
  level_dbfs: -30
