about: The old script's VisionLAN function, which misses conv1_new
# The function also saves an untrained model's values for the keys it missed. No recipe makes up data.
steps:
  - transpose:
      - "regex:.*MLM\\.(w0_linear|wv|we).*"
      - "*fc*"
      - "*slf_attn.w_{qkv}s*"
      - "regex:.*pp(_share)?\\.w[0ve].*"
      - "*w_vrm*"
      - "*w_share*"
  - keep: "*"
  - drop: "*num_batches_tracked*"
  - replace: {running_mean: _mean, running_var: _variance, module.: ""}
