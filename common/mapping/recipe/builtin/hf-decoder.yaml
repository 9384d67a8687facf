about: A part of the recipes for models that are built like Llama
let:
  base_only: false
  # These say what PaddleNLP calls the family, and what its model there can do.
  family: "'llama'"
  class_name: "'Llama'"
  tensors_per_layer: 9
  can_tie: false
  can_scale_rope: false
  can_classify: false
  # These are the values that transformers would run the model with.
  default_theta: 10000
  window: 0
optional: true
steps:
  - use: paddle-names
  - drop: "*rotary_emb.inv_freq"
  - drop: "*"
    except: "model.*"
    when: base_only and has("model.*")
  - let:
      bare: base_only or not has("model.*")
      causal: not bare and not has("score.weight")
      layers: config("num_hidden_layers", 32)
  - rename: {"model.*": "*"}
  - use: hf-common
    set: {needs_head: causal}

  # PaddleNLP only warns of a weight that is missing or unused, so these steps refuse such a model.
  - match: "score.*"
    when: not can_classify
    fail: >-
      PaddleNLP has no classifier for {class_name}; add --set base_only=true to convert the model
      without its head
  - match: "*"
    except:
      - 'regex:(embed_tokens|norm|lm_head)\.weight|score\.(weight|bias)'
      - 'regex:layers\.\d+\.(input|post_attention)_layernorm\.weight'
      - 'regex:layers\.\d+\.self_attn\.([qkvo]_proj\.weight|[qkv]_proj\.bias)'
      - 'regex:layers\.\d+\.mlp\.(experts\.\d+\.|shared_expert\.)?(gate|up|down)_proj\.weight'
      - 'regex:layers\.\d+\.mlp\.(shared_expert_)?gate\.weight'
      - 'regex:layers\.\d+\.block_sparse_moe\.(gate|experts\.\d+\.w[123])\.weight'
    fail: >-
      PaddleNLP's {class_name} has no such weight, and would ignore it; if it belongs to a head
      that you can do without, add --set base_only=true
  - when: count("layers.*") != layers * tensors_per_layer
    fail: >-
      the layers hold {count("layers.*")} tensors, but PaddleNLP's {class_name} needs
      {tensors_per_layer} in each of the {layers} that config.json gives; check that the two belong
      together
  - when: not has("norm.weight")
    fail: the checkpoint lacks norm.weight, so it is not a whole model of this family
  - match: "*.q_proj.weight"
    when: dim(0) != dim(1)
    fail: >-
      PaddleNLP's {class_name} ignores head_dim, and cannot run a model in which it is not
      hidden_size / num_attention_heads
  - let:
      activation: config("hidden_act", "silu")
      positions: config("max_position_embeddings", 131072)
  - when: not matches(activation, "regex:silu|swish|relu|gelu|gelu_new")
    fail: PaddleNLP's {class_name} cannot run the hidden_act '{activation}'
  - when: window > 0 and window < positions
    fail: >-
      PaddleNLP ignores sliding_window, so its results would differ past {window} tokens; to
      convert it for inputs up to that length, add --set max_position_embeddings={window}
  - when: window > 0
    config: {max_position_embeddings: "{positions}"}

  # transformers 4 has rope_theta and rope_scaling. Version 5 has rope_parameters for both.
  - let:
      rope: >-
        config("rope_scaling.rope_type", config("rope_scaling.type",
        config("rope_parameters.rope_type", config("rope_parameters.type", "default"))))
      theta: >-
        config("rope_scaling.rope_theta", config("rope_parameters.rope_theta",
        config("rope_theta", default_theta)))
      factor: config("rope_scaling.factor", config("rope_parameters.factor", 1))
  - when: >-
      rope != "default" and not (can_scale_rope and matches(rope, "regex:linear|dynamic|llama3"))
    fail: >-
      PaddleNLP's {class_name} has no rope scaling of the type '{rope}', and would give other
      results; to go without the longer context, remove the scaling from config.json
  - when: config("rope_parameters.partial_rotary_factor", config("partial_rotary_factor", 1)) != 1
    fail: PaddleNLP's {class_name} cannot run a model with a partial_rotary_factor
  - when: rope == "linear" or rope == "dynamic"
    config:
      rope_scaling_type: "{'linear' if rope == 'linear' else 'dynamic_ntk'}"
      rope_scaling_factor: "{factor}"
  - when: rope == "llama3"
    config:
      rope_scaling: >-
        \{"rope_type": "llama3", "factor": {factor},
        "low_freq_factor":
        {config("rope_scaling.low_freq_factor", config("rope_parameters.low_freq_factor"))},
        "high_freq_factor":
        {config("rope_scaling.high_freq_factor", config("rope_parameters.high_freq_factor"))},
        "original_max_position_embeddings":
        {config("rope_scaling.original_max_position_embeddings",
        config("rope_parameters.original_max_position_embeddings", positions))}}

  - when: causal and not can_tie and not has("lm_head.weight")
    steps:
      - match: embed_tokens.weight
        copy: lm_head.weight
      - note: PaddleNLP's {class_name} cannot tie its head, which is a copy of the embedding
  - when: not can_tie
    config: {tie_word_embeddings: false}
  # A classifier reads the last token before the padding. The default id, -1, matches no token.
  - when: has("score.weight") and not has("score.bias")
    config: {pad_token_id: '{config("pad_token_id", -1)}'}
  - let:
      task: >-
        "Model" if bare else "ForCausalLM" if causal else
        "ForTokenClassification" if has("score.bias") else "ForSequenceClassification"
  - config:
      model_type: "{family}"
      architectures: '["{class_name}{task}"]'
      rope_theta: "{theta}"
  - tokenizer:
      model_input_names: '["input_ids", "attention_mask"]'

  - keep: embed_tokens.weight
  - transpose: "*"
  - match: "*"
    except: ["lm_head.*", "score.*"]
    when: not bare
    to: "{family}.*"
