librispeech:
  kind: librispeech
  subset: test-clean
  path: null # a folder of your own; null downloads the subset
  dataset: librispeech
  origin: LibriSpeech (Panayotov, Chen, Povey and Khudanpur, 2015)
  licence: CC-BY-4.0
  terms: Credit the authors wherever you share the audio or the transcripts.
