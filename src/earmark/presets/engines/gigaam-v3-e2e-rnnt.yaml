# Writes punctuation, capitals and digits.
gigaam-v3-e2e-rnnt:
  kind: onnx-asr
  model: istupakov/gigaam-v3-onnx
  architecture: gigaam-v3-e2e-rnnt
  languages: [ru]
  long_audio: cut
  # The public data that GigaAM's authors list for its earlier versions, to which v3 adds their own.
  training_sets: [common-voice, golos, russian-librispeech, sova]
