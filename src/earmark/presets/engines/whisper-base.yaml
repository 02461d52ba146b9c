whisper-base:
  kind: faster-whisper
  model: openai/whisper-base
