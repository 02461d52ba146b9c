# Nemotron 3.5 ASR with windows of 560 ms, as the makers of sherpa-onnx export it.
nemotron-streaming:
  kind: sherpa-onnx
  model: csukuangfj2/sherpa-onnx-nemotron-3.5-asr-streaming-0.6b-560ms-int8-2026-06-11
  # It takes el, he, lt, lv, mt, nn, sl and th only after fine-tuning.
  languages: [ar, bg, cs, da, de, en, es, et, fi, fr, hi, hr, hu, it, ja, ko, nb, nl, pl, pt, ro, ru, sk, sv, tr, uk, vi, zh]
  locales: {en: en-US, es: es-ES, fr: fr-FR, he: he-IL, ja: ja-JP, pt: pt-PT, th: th-TH, vi: vi-VN, zh: zh-CN}
  training_sets: [common-voice, europarl, fleurs, granary, multilingual-librispeech, voxpopuli]
