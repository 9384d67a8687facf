about: A part of the recipes whose PaddleNLP model can take QKV and gate-up as one matrix each
let:
  fuse_attention_qkv: false
  fuse_attention_ffn: false
steps:
  # In the fused matrix, each key head and value head follows the query heads that use it.
  - match: "{p*}.q_proj.{k}"
    when: fuse_attention_qkv
    concat:
      with: ["{p}.k_proj.{k}", "{p}.v_proj.{k}"]
      axis: -1
      groups: config("num_key_value_heads", num_attention_heads)
    to: "{p}.qkv_proj.{k}"
  - match: "{p*}.gate_proj.weight"
    when: fuse_attention_ffn
    concat: {with: "{p}.up_proj.weight", axis: -1}
    to: "{p}.gate_up_fused_proj.weight"
  - config:
      fuse_attention_qkv: "{'true' if fuse_attention_qkv else 'false'}"
      fuse_attention_ffn: "{'true' if fuse_attention_ffn else 'false'}"
