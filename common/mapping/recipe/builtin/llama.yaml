about: Hugging Face Llama to PaddleNLP
model_types: [llama]
format: paddlenlp
steps:
  - when: config("attention_bias", false) or config("mlp_bias", false)
    fail: PaddleNLP's Llama has no biases, so it cannot run a model with attention_bias or mlp_bias
  - when: not matches(config("hidden_act", "silu"), "regex:silu|swish")
    fail: PaddleNLP's Llama always uses silu, so it cannot run the hidden_act '{hidden_act}'
  - use: hf-decoder
    set: {can_tie: true, can_scale_rope: true}
  - use: hf-fused
  - when: has("*.qkv_proj.*") or has("*.gate_up_fused_proj.*")
    note: >-
      PaddleNLP's Llama ignores the fuse options in config.json, and splits the weights as it loads
      them; to keep them fused, give from_pretrained() the same options
