quiet:
  kind: gain
  gain_db: -40
