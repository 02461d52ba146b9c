# `dvc params diff` and `dvc exp show` read these.
params:
  - params.yaml
  - conf/config.yaml
  - conf/study
  - conf/methodology
# Outputs persist because each stage builds on what it made before.
stages:
  plan:
    desc: Compose the study, and checksum its clips, noise and models. DVC cannot see those, so this always runs.
    cmd: earmark stage plan
    always_changed: true
    params:
      - study
      - overrides
    outs:
      - data/manifest:
          persist: true
      - data/plan:
          persist: true
  prepare:
    desc: Render each clip under each condition.
    cmd: earmark stage prepare
    deps:
      - data/plan/prepare.json
      - data/plan/recipes.parquet
    outs:
      - data/rendered:
          persist: true
      - data/renders:
          persist: true
  transcribe:
    desc: Ask each engine for the answers that the journal lacks.
    cmd: earmark stage transcribe
    deps:
      - data/plan/imported.parquet
      - data/plan/transcribe.json
      - data/renders/current.parquet
    outs:
      - data/hypotheses:
          persist: true
  score:
    desc: Score the stored hypotheses, with no engine, audio or network.
    cmd: earmark stage score
    params:
      - methodology
      - statistics
    deps:
      - conf/methodology
      - conf/terms.txt
      - data/hypotheses
      - data/plan/clips.parquet
      - data/plan/score.json
    outs:
      - data/scores
    metrics:
      - data/metrics.json:
          cache: false
    plots:
      - data/plots.json:
          cache: false
          template: conf/plot.json
          x: wer_percent
          y: run
  report:
    desc: Keep the result, print its table, write the report, and log to MLflow whatever it lacks.
    cmd: earmark stage report
    always_changed: true
    deps:
      - data/scores
    outs:
      - data/history:
          persist: true
      - data/report:
          persist: true
