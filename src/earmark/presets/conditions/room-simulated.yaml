room-simulated:
  kind: simulated-room
  rt60_s: 0.6
  drr_db: 0
