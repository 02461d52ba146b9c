restaurant-5db:
  kind: noise
  source: ${noise.restaurant}
  snr_db: 5
