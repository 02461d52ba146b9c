g722:
  kind: codec
  codec: g722
