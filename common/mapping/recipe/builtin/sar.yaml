about: SAR text recognizer (MMOCR), English or Chinese, to PaddleOCR
steps:
  - use: paddle-names
  # Despite their names, the conv1x1 layers are Linear.
  - transpose:
      - encoder.linear.weight
      - decoder.conv1x1_1.weight
      - decoder.conv1x1_2.weight
      - decoder.prediction.weight
  - keep: decoder.embedding.weight
  - rename:
      "encoder.*": "head.encoder.*"
      "decoder.*": "head.decoder.*"
