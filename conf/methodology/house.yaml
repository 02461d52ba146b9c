# An example of a derived methodology. Use it with `earmark rescore --methodology house`.
base: v3.1
rules:
  hesitations: false # "um" and "uh" count as words
aliases:
  - [chatgpt, chat gpt, чат джипити]
