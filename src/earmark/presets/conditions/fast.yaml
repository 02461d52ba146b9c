fast:
  kind: speed
  factor: 1.5
