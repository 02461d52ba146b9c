# @package _global_
# Four kinds of recognizer on this machine. Needs `pip install 'earmark[pocketsphinx,transformers]'` and 3 GB of models.
defaults:
  - /engines: [whisper-base, pocketsphinx, wav2vec2-base-960h, parakeet-tdt-0-6b-v3]
  - /conditions: [clean, telephone]
  - /corpora: [librispeech]
  - _self_

corpora:
  librispeech:
    clips: 24
