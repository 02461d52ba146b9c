# Settings shared by every study of this workspace go here. A study's own come on top.
defaults:
  - earmark
  - _self_
  - study: ???

hydra:
  searchpath:
    - pkg://earmark.presets
