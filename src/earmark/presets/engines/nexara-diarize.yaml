nexara-diarize:
  kind: nexara
  model: whisper-1
  diarize: true
  price_includes_labels: true
  list_prices:
    - amount: 0.72
      currency: RUB
      per_s: 60
      step_s: 1
      date: "2026-04-30"
      source: Nexara's own pages, with speaker labels; rounding unconfirmed
      covers:
        kind: nexara
        model: whisper-1
        url: https://api.nexara.ru/v1
        diarize: true
