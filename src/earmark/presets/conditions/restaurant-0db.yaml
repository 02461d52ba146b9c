restaurant-0db:
  kind: noise
  source: ${noise.restaurant}
  snr_db: 0
