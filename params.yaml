study: demo # a file in conf/study/
overrides: [] # changes to that study, such as "engines=[whisper-small]"
methodology: v3 # or a file in conf/methodology/; changing it scores the stored hypotheses again
statistics:
  interval: sign-flip # or clip-bootstrap, to meet published intervals
  clear_change: 0.02 # a change in WER of at least this is "clearly" better or worse
