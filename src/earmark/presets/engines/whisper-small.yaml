whisper-small:
  kind: faster-whisper
  model: openai/whisper-small
