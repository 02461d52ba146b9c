librispeech:
  kind: librispeech
  subset: test-clean
  path: null # a folder of your own; null downloads the subset
  origin: LibriSpeech (Panayotov, Chen, Povey and Khudanpur, 2015)
  licence: CC-BY-4.0
