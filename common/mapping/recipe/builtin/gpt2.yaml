about: Hugging Face GPT-2 to PaddleNLP's GPT
model_types: [gpt2]
format: paddlenlp
let:
  base_only: false
  fuse_attention_qkv: false
  layers: config("n_layer", 12)
  width: config("n_embd", 768)
  heads: config("n_head", 12)
optional: true
steps:
  - when: >-
      not matches(config("activation_function", "gelu_new"), "regex:gelu_(new|fast|pytorch_tanh)")
    fail: >-
      PaddleNLP's GPT always uses gelu_new, so it cannot run the activation_function
      '{activation_function}'
  - when: config("layer_norm_epsilon", "1e-05") != "1e-05"
    fail: PaddleNLP's GPT always uses a layer_norm_epsilon of 1e-05, not {layer_norm_epsilon}
  - when: not config("scale_attn_weights", true) or config("scale_attn_by_inverse_layer_idx", false)
    fail: >-
      PaddleNLP's GPT cannot run a model without scale_attn_weights, or with
      scale_attn_by_inverse_layer_idx

  - use: paddle-names
  - drop: ["*.attn.bias", "*.attn.masked_bias"]
  - drop: "*"
    except: "transformer.*"
    when: base_only and has("transformer.*")
  # The original GPT-2 checkpoints lack the prefix "transformer.", though they are language models.
  - let:
      bare: >-
        base_only or not (has("transformer.*")
        or config("architectures.0", "") == "GPT2LMHeadModel")
      task: >-
        "Model" if bare else "ForSequenceClassification" if has("score.*") else
        "ForTokenClassification" if has("classifier.*") else "ForCausalLM"
  - rename: {"transformer.*": "*"}
  - use: hf-common
    set: {embedding: "'wte.weight'", needs_head: task == "ForCausalLM", ties_by_default: true}

  # PaddleNLP only warns of a weight that is missing or unused, so these steps refuse such a model.
  - match: lm_head.weight
    fail: >-
      PaddleNLP's GPT always uses the embedding as its head; if the two are equal, add
      --set tied=true
  - match: "*"
    except:
      - 'regex:(wte|wpe|ln_f|score|classifier)\.(weight|bias)'
      - 'regex:h\.\d+\.(ln_[12]|attn\.c_(attn|proj)|mlp\.c_(fc|proj))\.(weight|bias)'
    fail: >-
      PaddleNLP's GPT has no such weight, and would ignore it; if it belongs to a head that you can
      do without, add --set base_only=true
  - let:
      found: count("regex:(wte|wpe|ln_f|h)\..*")
  - when: found != 4 + 12 * layers
    fail: >-
      the embeddings and layers hold {found} tensors, but PaddleNLP's GPT needs {4 + 12 * layers}
      for the {layers} layers that config.json gives; check that the two belong together

  # The blocks use Conv1D, which is [in, out] already.
  - transpose: [score.weight, classifier.weight]
  - keep: "*"
  - match: "h.{i#}.attn.c_attn.{k}"
    split: {axis: -1}
    to: ["h.{i}.attn.q_proj.{k}", "h.{i}.attn.k_proj.{k}", "h.{i}.attn.v_proj.{k}"]
  # PaddleNLP's fused matrix holds the query, key and value of one head, then those of the next.
  - match: "{p*}.q_proj.{k}"
    when: fuse_attention_qkv
    concat: {with: ["{p}.k_proj.{k}", "{p}.v_proj.{k}"], axis: -1, groups: heads}
    to: "{p}.qkv_proj.{k}"
  - rename:
      "wte.*": "embeddings.word_embeddings.*"
      "wpe.*": "embeddings.position_embeddings.*"
      "h.{i#}.ln_{n#}.*": "decoder.layers.{i}.norm{n}.*"
      "h.{i#}.attn.c_proj.*": "decoder.layers.{i}.self_attn.out_proj.*"
      "h.{i#}.attn.*": "decoder.layers.{i}.self_attn.*"
      "h.{i#}.mlp.c_fc.*": "decoder.layers.{i}.linear1.*"
      "h.{i#}.mlp.c_proj.*": "decoder.layers.{i}.linear2.*"
      "ln_f.*": "decoder.norm.*"
  - match: "*"
    except: ["score.*", "classifier.*"]
    when: not bare
    to: "gpt.*"

  - config:
      model_type: gpt
      architectures: '["GPT{task}"]'
      fuse_attention_qkv: "{'true' if fuse_attention_qkv else 'false'}"
      vocab_size: '{config("vocab_size", 50257)}'
      hidden_size: "{width}"
      intermediate_size: '{config("n_inner", 4 * width)}'
      num_hidden_layers: "{layers}"
      num_attention_heads: "{heads}"
      max_position_embeddings: '{config("n_positions", 1024)}'
      hidden_dropout_prob: '{config("resid_pdrop", "0.1")}'
      attention_probs_dropout_prob: '{config("resid_pdrop", "0.1")}'
  # PaddleNLP's classifier finds the padding by eos_token_id. The default, -1, matches no token.
  - when: task == "ForSequenceClassification"
    config: {eos_token_id: '{config("pad_token_id", -1)}'}
  - tokenizer:
      model_input_names: '["input_ids", "attention_mask"]'
      bos_token: <|endoftext|>
      eos_token: <|endoftext|>
      unk_token: <|endoftext|>
