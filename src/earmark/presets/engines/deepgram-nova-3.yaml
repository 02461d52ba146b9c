# Earmark opts out of Deepgram's training on your audio (mip_opt_out), so the first price is the default.
deepgram-nova-3:
  kind: deepgram
  model: nova-3
  list_prices:
    - amount: 0.00645
      currency: USD
      per_s: 60
      step_s: 1
      date: "2026-09-30"
      source: the list price of 0.0043, at second hand, plus an unconfirmed 50% for opting out of training
      covers:
        kind: deepgram
        model: nova-3
        url: https://api.deepgram.com
        mip_opt_out: true
    - amount: 0.0043
      currency: USD
      per_s: 60
      step_s: 1
      date: "2026-09-30"
      source: the list price for one language, at second hand
      covers:
        kind: deepgram
        model: nova-3
        url: https://api.deepgram.com
