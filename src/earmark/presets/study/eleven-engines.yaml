# @package _global_
# Eleven configurations of eight models on spontaneous Russian. Its published figures are under methodology v2.
# It needs five providers' keys and an approval: see `earmark plan`.
# Sber's API is reported closed. Leave it out with `~engines.sber-streaming ~engines.sber-async`.
defaults:
  - /engines:
      - gigaam-v3-rnnt
      - whisper-large-v3
      - openai-whisper-1
      - openai-gpt-realtime-whisper
      - deepgram-nova-3
      - deepgram-nova-3-live
      - yandex-async
      - yandex-streaming
      - nexara
      - sber-async
      - sber-streaming
  - /conditions: [clean]
  - _self_

rate_hz: 24000
compute:
  currency: RUB

corpora:
  spontaneous:
    kind: common-voice
    path: corpora/ru/ss-corpus-ru.tsv # Common Voice Spontaneous Speech, which you download under its terms
    language: ru
    dataset: common-voice
    licence: CC0-1.0
    clips: 491

declared: # on 488 clips of Common Voice Spontaneous Speech 3.0 that need not be these
  - {engine: GigaAM, wer_percent: 7.46, source: RetailCRM}
  - {engine: OpenAI gpt-realtime-whisper, wer_percent: 8.52, source: RetailCRM}
  - {engine: faster-whisper large-v3, wer_percent: 9.78, source: RetailCRM}
  - {engine: OpenAI whisper-1, wer_percent: 9.82, source: RetailCRM}
  - {engine: Deepgram batch, wer_percent: 9.90, source: RetailCRM}
  - {engine: Sber streaming, wer_percent: 10.86, source: RetailCRM}
  - {engine: Sber async, wer_percent: 11.06, source: RetailCRM}
  - {engine: Yandex async, wer_percent: 11.80, source: RetailCRM}
  - {engine: Deepgram streaming, wer_percent: 11.87, source: RetailCRM}
  - {engine: Yandex streaming, wer_percent: 13.04, source: RetailCRM}
  - {engine: Nexara, wer_percent: 18.12, source: RetailCRM}
