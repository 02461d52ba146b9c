second-voice-0db:
  kind: second-voice
  snr_db: 0
