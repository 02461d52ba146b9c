echo:
  kind: echo
  delay_ms: 250
  gain_db: -6
