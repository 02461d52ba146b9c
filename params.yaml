study: demo # a file in conf/study/
overrides: [] # changes to that study, such as "engines=[whisper-small]"
methodology: v3.1 # or a file in conf/methodology/; changing it scores the stored hypotheses again
statistics:
  interval: sign-flip # or clip-bootstrap, to meet published intervals
  clear_change: 0.02 # a change in WER of at least this is "clearly" better or worse
# The study's settings, for `dvc exp run -S`. A value in place of as-is overrides the study's.
engines:
  whisper-tiny: {step: as-is, takes: as-is, model: as-is, model_revision: as-is, device: as-is, compute_type: as-is, options: {beam_size: as-is, best_of: as-is, temperature: as-is, condition_on_previous_text: as-is, vad_filter: as-is, initial_prompt: as-is, hotwords: as-is}}
  whisper-base: {step: as-is, takes: as-is, model: as-is, model_revision: as-is, device: as-is, compute_type: as-is, options: {beam_size: as-is, best_of: as-is, temperature: as-is, condition_on_previous_text: as-is, vad_filter: as-is, initial_prompt: as-is, hotwords: as-is}}
conditions:
  telephone: {low_hz: as-is, high_hz: as-is}
  packet-loss: {loss_rate: as-is, packet_ms: as-is}
  second-voice-5db: {snr_db: as-is}
  second-voice-0db: {snr_db: as-is}
seed: as-is
