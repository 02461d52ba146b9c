overlap-half:
  kind: overlap
  share: 0.5
  snr_db: 0
