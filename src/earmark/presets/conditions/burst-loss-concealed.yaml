burst-loss-concealed:
  kind: burst-loss
  loss_rate: 0.2
  burst_packets: 4
  packet_ms: 20
  conceal: true
