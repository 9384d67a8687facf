about: Hugging Face Mixtral to PaddleNLP
model_types: [mixtral]
format: paddlenlp
let:
  experts: config("num_local_experts", 8)
optional: true
steps:
  # transformers 5 can save a layer's experts stacked, and under other names.
  - match: "{p*}.mlp.experts.gate_up_proj"
    unstack: "{p}.block_sparse_moe.experts.{part()}.gate_up"
  - match: "*.gate_up"
    split: {axis: 0}
    to: ["*.w1.weight", "*.w3.weight"]
  - match: "{p*}.mlp.experts.down_proj"
    unstack: "{p}.block_sparse_moe.experts.{part()}.w2.weight"
  - replace: {.mlp.: .block_sparse_moe.}

  - use: hf-decoder
    set:
      family: "'mixtral'"
      class_name: "'Mixtral'"
      tensors_per_layer: 7 + 3 * experts
      default_theta: 1000000
      window: config("sliding_window", 0)
