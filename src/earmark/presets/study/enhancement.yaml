# @package _global_
# Does RNNoise help? Each enhanced condition is compared with the same audio before it.
defaults:
  - /engines: [whisper-base]
  - /conditions: [clean, rnnoise]
  - /corpora: [librispeech]
  - _self_

conditions:
  restaurant: {kind: noise, source: "${noise.restaurant}", snr_db: [10, 0]}
  enhanced: {kind: chain, steps: [restaurant, rnnoise], baseline: restaurant}

corpora:
  librispeech:
    clips: 24
