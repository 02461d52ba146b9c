whisper-tiny:
  kind: faster-whisper
  model: openai/whisper-tiny
