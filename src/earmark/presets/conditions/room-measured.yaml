room-measured:
  kind: room
  source: ${noise.rooms}
