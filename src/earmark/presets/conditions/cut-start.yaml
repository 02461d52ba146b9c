cut-start:
  kind: cut
  start_ms: 300
