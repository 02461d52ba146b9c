vad:
  kind: vad
