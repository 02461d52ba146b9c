openai-gpt-live-transcribe:
  kind: openai-realtime
  model: gpt-live-transcribe
  list_prices:
    - amount: 0.017
      currency: USD
      per_s: 60
      step_s: 1
      date: "2026-12-31"
      source: OpenAI's model page, which is undated; rounding unconfirmed
      covers:
        kind: openai-realtime
        model: gpt-live-transcribe
        url: https://api.openai.com/v1
