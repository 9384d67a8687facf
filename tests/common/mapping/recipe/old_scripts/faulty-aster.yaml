about: The old script's ASTER function, which misses sEmbed and xEmbed and misnames the decoder
steps:
  - transpose: ["*fc*", "*wEmbed.weight*"]
  - keep: "*"
  - rename: {"*stn_head*": "transform.*stn_head*"}
  - replace: {encoder: backbone, running_mean: _mean, running_var: _variance}
  - replace: {decoder.decoder: head.decoder}
  - match: "regex:(?P<stem>.*gru.*)..."
    to: "{stem}"
  - drop: "*num_batches_tracked*"
