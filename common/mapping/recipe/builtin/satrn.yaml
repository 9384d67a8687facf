about: SATRN text recognizer (MMOCR) to PaddleOCR
steps:
  - use: paddle-names
  - transpose:
      - "*attn.linear_{qkv}.weight"
      - "*attn.fc.weight"
      - "*.mlp.w_{n#}.weight"
      - decoder.classifier.weight
  - keep: decoder.trg_word_emb.weight
  - rename:
      "encoder.*": "head.encoder.*"
      "decoder.*": "head.decoder.*"
