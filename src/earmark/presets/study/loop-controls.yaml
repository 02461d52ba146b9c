# @package _global_
# Does the length of the audio cause errors or loops? The same speech whole, halved, cut at pauses and joined.
defaults:
  - /engines: [whisper-base]
  - /conditions: [clean, halves, vad, joined]
  - /corpora: [librispeech]
  - _self_

conditions:
  long: {kind: join, clips: 4} # about 35 seconds: just past Whisper's window
  long-halves: {kind: chain, steps: [long, halves], baseline: long}
  joined-vad: {kind: chain, steps: [joined, vad], baseline: joined}

corpora:
  librispeech:
    clips: 24
