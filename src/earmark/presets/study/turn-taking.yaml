# @package _global_
# Cutting in against making the caller wait. Start examples/agent.py first: its address ends in its end-of-turn silence.
defaults:
  - /conditions: [clean]
  - _self_

engines:
  eager: {kind: agent-pcm, url: "http://127.0.0.1:8765/300", revision: "1", price: free}
  patient: {kind: agent-pcm, url: "http://127.0.0.1:8765/1000", revision: "1", price: free}

corpora:
  desk:
    kind: scenarios
    path: conf/scenarios/desk.yaml
    language: en
    origin: Earmark's own sentences, spoken by the Piper voices ljspeech, john and cori
    licence: MIT
    synthetic: true
