television-5db:
  kind: television
  source: ${noise.music}
  snr_db: 5
