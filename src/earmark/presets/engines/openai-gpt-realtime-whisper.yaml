openai-gpt-realtime-whisper:
  kind: openai-realtime
  model: gpt-realtime-whisper
  list_prices:
    - amount: 0.017
      currency: USD
      per_s: 60
      step_s: 1
      date: "2026-12-31"
      source: OpenAI's model page, which is undated; rounding unconfirmed
      covers:
        kind: openai-realtime
        model: gpt-realtime-whisper
        url: https://api.openai.com/v1
