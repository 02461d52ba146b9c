whisper-large-v3-turbo:
  kind: faster-whisper
  model: openai/whisper-large-v3-turbo
