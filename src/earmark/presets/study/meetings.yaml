# @package _global_
# What does talking over each other cost? Meetings mixed from the demo's voices, with exact turns.
# Needs `pip install 'earmark[meetings]'`. Whisper labels no speakers, so it gets only the WER inside and outside
# overlap. For DER and cpWER, add an engine with `diarize: true`, or bring turns with `earmark import`.
defaults:
  - /engines: [whisper-tiny]
  - /conditions: [clean, telephone]
  - _self_

corpora:
  mixed:
    kind: mixed-meetings
    language: en
    source: {kind: demo}
    meetings: 6
    speakers: 3
    turns: 3
    overlap: 0.15
    collar_s: 0.25
    origin: Earmark's demo sentences, spoken by three Piper voices and mixed
    licence: MIT
    synthetic: true
