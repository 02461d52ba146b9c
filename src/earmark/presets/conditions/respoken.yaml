respoken:
  kind: respeak
  voice: en_US-ljspeech-medium # public domain; needs `pip install 'earmark[piper]'`
