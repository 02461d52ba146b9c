# @package _global_
# Does an engine write numbers that it cannot hear? The control is the same sentences in a synthetic voice.
# Needs `pip install 'earmark[align,piper]'`.
defaults:
  - /engines: [whisper-base]
  - /conditions: [clean, muted-numbers, respoken]
  - /corpora: [librispeech]
  - _self_

conditions:
  muted-numbers:
    baseline: respoken-muted
  respoken-muted: {kind: chain, steps: [respoken, {kind: mute-numbers}], baseline: respoken}

corpora:
  librispeech:
    kind: librispeech-numbers # only the sentences that hold a number
    clips: 30
