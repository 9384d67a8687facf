about: VisionLAN text recognizer to PaddleOCR
steps:
  - use: paddle-names
  - transpose:
      - "*.slf_attn.w_{qkv}s.weight"
      - "*.slf_attn.fc.weight"
      - "*.w0_linear.weight"
      - "*.w0.weight"
      - "*.wv.weight"
      - "*.we.weight"
      - "*.w_vrm.weight"
      - "*.w_share.weight"
  - keep: "*_embedding.weight"
  - rename:
      "backbone.conv1_new.*": "backbone.conv1.*"
      "MLM_VRM.*": "head.MLM_VRM.*"
