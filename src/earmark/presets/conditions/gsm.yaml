gsm:
  kind: codec
  codec: gsm
