openai-gpt-transcribe:
  kind: openai
  model: gpt-transcribe
  list_prices:
    - amount: 0.0045
      currency: USD
      per_s: 60
      step_s: 1
      date: "2026-09-19"
      source: OpenAI's pricing page, at second hand; rounding unconfirmed
      covers:
        kind: openai
        model: gpt-transcribe
        url: https://api.openai.com/v1
