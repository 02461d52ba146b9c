demo:
  kind: demo
  language: en
  origin: Earmark's own sentences, spoken by the Piper voices ljspeech, john and cori
  licence: MIT
  synthetic: true
