repo:
  namespace: firn
  api: v2.0
