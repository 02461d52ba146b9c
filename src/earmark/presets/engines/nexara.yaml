nexara:
  kind: nexara
  model: whisper-1
  list_prices:
    - amount: 0.36
      currency: RUB
      per_s: 60
      step_s: 1
      date: "2026-12-31"
      source: Nexara's own pages, which are undated; rounding unconfirmed
      covers:
        kind: nexara
        model: whisper-1
        url: https://api.nexara.ru/v1
