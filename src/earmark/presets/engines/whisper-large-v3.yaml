whisper-large-v3:
  kind: faster-whisper
  model: openai/whisper-large-v3
