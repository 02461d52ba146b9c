music-5db:
  kind: noise
  source: ${noise.music}
  snr_db: 5
