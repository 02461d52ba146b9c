# @package _global_
# Does the length of the audio cause errors or loops? The same speech whole, halved, cut at pauses and joined.
defaults:
  - /engines: [whisper-base]
  - /conditions: [clean, halves, vad, joined]
  - /corpora: [librispeech]
  - _self_

conditions:
  joined-vad: {kind: chain, steps: [joined, vad], baseline: joined}

corpora:
  librispeech:
    clips: 24
