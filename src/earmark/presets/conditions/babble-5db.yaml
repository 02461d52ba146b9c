babble-5db:
  kind: noise
  source: ${noise.babble}
  snr_db: 5
