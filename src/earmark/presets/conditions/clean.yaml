clean:
  kind: clean
