telephone:
  kind: telephone
  low_hz: 300
  high_hz: 3400
