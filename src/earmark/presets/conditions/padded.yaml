padded:
  kind: padding
  leading_s: 5
  trailing_s: 5
