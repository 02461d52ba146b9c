# @package _global_
# The wider catalogue. Set noise.babble, noise.music and noise.rooms to recordings of your own.
defaults:
  - /engines: [whisper-base]
  - /conditions:
      - clean
      - babble-5db
      - music-5db
      - room-measured
      - room-simulated
      - echo
      - television-5db
      - overlap-half
      - g711
      - g722
      - gsm
      - opus-6kbps
      - mp3-16kbps
      - burst-loss
      - burst-loss-concealed
      - quiet
      - clipped
      - cut-start
      - cut-end
      - fast
      - slow
      - padded
      - silence-only
      - noise-only
  - /corpora: [librispeech]
  - _self_

corpora:
  librispeech:
    clips: 24
