clipped:
  kind: clipping
  overdrive_db: 20
