# @package _global_
# How WER grows as noise rises.
defaults:
  - /engines: [whisper-base]
  - /conditions: [clean]
  - /corpora: [librispeech]
  - _self_

conditions:
  restaurant: {kind: noise, source: "${noise.restaurant}", snr_db: [20, 10, 5, 0, -5]}

corpora:
  librispeech:
    clips: 24
