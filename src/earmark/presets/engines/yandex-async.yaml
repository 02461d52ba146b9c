yandex-async:
  kind: yandex-async
  model: general
  list_prices:
    - amount: 0.1515
      currency: RUB
      per_s: 15
      step_s: 1
      minimum_s: 15
      date: "2026-11-30"
      source: with VAT, from several reports that agree; the rounding is from Yandex's own docs
      covers:
        kind: yandex-async
        model: [general, "general:rc", "general:deprecated"]
        url: https://stt.api.cloud.yandex.net
