opus-6kbps:
  kind: codec
  codec: opus
  bitrate_kbps: 6
