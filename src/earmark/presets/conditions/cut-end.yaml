cut-end:
  kind: cut
  end_ms: 300
