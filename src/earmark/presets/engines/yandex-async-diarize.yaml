# Yandex tells at most two speakers apart.
yandex-async-diarize:
  kind: yandex-async
  model: general
  diarize: true
  list_prices:
    - amount: 0.1515
      currency: RUB
      per_s: 15
      step_s: 1
      minimum_s: 15
      date: "2026-11-30"
      source: that of yandex-async, with VAT; we know of no charge for speaker labels
      covers:
        kind: yandex-async
        model: [general, "general:rc", "general:deprecated"]
        url: https://stt.api.cloud.yandex.net
