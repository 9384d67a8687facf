about: Hugging Face Qwen1.5-MoE and Qwen2-MoE to PaddleNLP
model_types: [qwen2_moe]
format: paddlenlp
optional: true
steps:
  - when: config("norm_topk_prob", false)
    fail: PaddleNLP's Qwen2Moe ignores norm_topk_prob, so it cannot run a model that sets it
  - when: config("decoder_sparse_step", 1) != 1 or config("mlp_only_layers", "[]") != "[]"
    fail: >-
      PaddleNLP's Qwen2Moe has experts in every layer, so it cannot run a model with a
      decoder_sparse_step or mlp_only_layers

  # transformers 5 can save a layer's experts stacked.
  - match: "{p*}.experts.gate_up_proj"
    unstack: "{p}.experts.{part()}.gate_up"
  - match: "*.gate_up"
    split: {axis: 0}
    to: ["*.gate_proj.weight", "*.up_proj.weight"]
  - match: "{p*}.experts.down_proj"
    unstack: "{p}.experts.{part()}.down_proj.weight"

  - use: hf-decoder
    set:
      family: "'qwen2_moe'"
      class_name: "'Qwen2Moe'"
      tensors_per_layer: 14 + 3 * config("num_experts", 60)
      window: config("sliding_window", 0) if config("use_sliding_window", false) else 0
  - use: hf-fused
