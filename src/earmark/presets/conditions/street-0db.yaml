street-0db:
  kind: noise
  source: ${noise.street}
  snr_db: 0
