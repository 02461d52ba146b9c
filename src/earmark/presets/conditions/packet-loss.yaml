packet-loss:
  kind: packet-loss
  loss_rate: 0.1
  packet_ms: 20
