# @package _global_
# Synthetic speech that ships with Earmark. It needs nothing but the Whisper download.
defaults:
  - /engines: [whisper-tiny, whisper-base]
  - /conditions: [clean, telephone, packet-loss, second-voice-5db, second-voice-0db]
  - /corpora: [demo]
  - _self_
