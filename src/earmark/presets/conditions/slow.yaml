slow:
  kind: speed
  factor: 0.7
