rnnoise:
  kind: rnnoise
