halves:
  kind: halves
