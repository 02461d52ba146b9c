second-voice-5db:
  kind: second-voice
  snr_db: 5
