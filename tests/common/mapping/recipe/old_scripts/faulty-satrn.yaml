about: The old script's SATRN function, which transposes nothing and gives names that PaddleOCR lacks
steps:
  - keep: "*"
  - match: "*backbone*"
    replace: {conv1.conv: conv1, conv1.bn: bn1, conv2.conv: conv2, conv2.bn: bn2}
  - match: "*encoder*feed_forward*"
    replace:
      conv1.conv: conv1
      conv1.bn: bn1
      depthwise_conv.conv: depthwise_conv
      depthwise_conv.bn: bn2
      conv2.conv: conv2
      conv2.bn: bn3
  - replace:
      trg_word_emb: tgt_word_emb
      encoder.: head.encoder.
      decoder.: head.decoder.
      running_mean: _mean
      running_var: _variance
  - drop: "*num_batches_tracked*"
