silence-only:
  kind: silence-only
