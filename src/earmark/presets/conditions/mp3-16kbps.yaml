mp3-16kbps:
  kind: codec
  codec: mp3
  bitrate_kbps: 16
