about: ASTER text recognizer (aster.pytorch) to PaddleOCR
steps:
  - use: paddle-names
  # PaddleOCR computes these constants itself.
  - drop: "tps.*"
    optional: true
  - transpose: ["decoder.decoder.attention_unit.*.weight", decoder.decoder.fc.weight]
  - keep: decoder.decoder.tgt_embedding.weight
  # PaddleOCR uses a GRUCell in place of the GRU, and its names have no layer number.
  - rename:
      "decoder.decoder.gru.*_l0": "head.decoder.decoder.gru.*"
      "decoder.*": "head.decoder.*"
      "encoder.*": "backbone.*"
  - when: has("stn_head.*")
    steps:
      - transpose: "stn_head.stn_fc*.weight"
      - rename: {"stn_head.*": "transform.stn_head.*"}
