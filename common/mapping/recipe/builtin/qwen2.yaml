about: Hugging Face Qwen1.5, Qwen2 and Qwen2.5 to PaddleNLP
model_types: [qwen2]
format: paddlenlp
let:
  slides: >-
    config("use_sliding_window", false) and (matches(config("layer_types", ""), "*sliding*")
    or config("max_window_layers", 28) < config("num_hidden_layers", 32))
steps:
  - use: hf-decoder
    set:
      family: "'qwen2'"
      class_name: "'Qwen2'"
      tensors_per_layer: 12
      can_tie: true
      can_classify: true
      window: config("sliding_window", 0) if slides else 0
  - use: hf-fused
