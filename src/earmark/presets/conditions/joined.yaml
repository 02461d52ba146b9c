joined:
  kind: join
  clips: 200
