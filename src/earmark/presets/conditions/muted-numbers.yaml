muted-numbers:
  kind: mute-numbers
