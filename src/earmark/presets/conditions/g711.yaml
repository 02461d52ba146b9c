g711:
  kind: codec
  codec: g711-mulaw
