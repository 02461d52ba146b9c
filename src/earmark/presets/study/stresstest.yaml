# @package _global_
# One sentence from each of 24 LibriSpeech speakers, under eight conditions.
defaults:
  - /engines: [whisper-small]
  - /conditions:
      - clean
      - telephone
      - street-0db
      - restaurant-5db
      - restaurant-0db
      - second-voice-5db
      - second-voice-0db
      - packet-loss
  - /corpora: [librispeech]
  - _self_

corpora:
  librispeech:
    clips: 24
