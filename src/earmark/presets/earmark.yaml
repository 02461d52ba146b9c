# What every study starts from.
seed: 0
noise:
  street: demand:STRAFFIC
  restaurant: demand:PRESTO
compute:
  workers: null # null: as many as cores and memory allow
  hourly_rate: null # the price of this machine; null: cost is unknown
  currency: USD
