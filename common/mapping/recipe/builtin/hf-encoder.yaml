about: A part of the recipes for models that are built like BERT
let:
  base_only: false
  # These say what PaddleNLP calls the family.
  family: "'bert'"
  class_name: "'Bert'"
optional: true
steps:
  - when: config("is_decoder", false)
    fail: PaddleNLP's {class_name} has no causal mask, so it cannot run a model with is_decoder
  - when: config("position_embedding_type", "absolute") != "absolute"
    fail: >-
      PaddleNLP's {class_name} cannot run the position_embedding_type '{position_embedding_type}'
  - when: not matches(config("hidden_act", "gelu"), "regex:gelu|relu|silu|swish")
    fail: PaddleNLP's {class_name} cannot run the hidden_act '{hidden_act}'

  - use: paddle-names
  - drop: ["*embeddings.position_ids", "*embeddings.token_type_ids"]
  - drop: "*"
    except: ["bert.*", "roberta.*"]
    when: base_only and (has("bert.*") or has("roberta.*"))
  - let:
      bare: base_only or not (has("bert.*") or has("roberta.*"))
      layers: config("num_hidden_layers", 12)
  - rename: {"bert.*": "*", "roberta.*": "*"}
  - rename: {"*.gamma": "*.weight", "*.beta": "*.bias"}
  - use: hf-common
    set:
      embedding: "'embeddings.word_embeddings.weight'"
      head: "'lm_head.decoder.weight' if has('lm_head.*') else 'cls.predictions.decoder.weight'"
      needs_head: has("lm_head.*") or has("cls.predictions.*")
      ties_by_default: true

  - rename:
      "embeddings.LayerNorm.*": "embeddings.layer_norm.*"
      "encoder.layer.{i#}.attention.self.query.*": "encoder.layers.{i}.self_attn.q_proj.*"
      "encoder.layer.{i#}.attention.self.key.*": "encoder.layers.{i}.self_attn.k_proj.*"
      "encoder.layer.{i#}.attention.self.value.*": "encoder.layers.{i}.self_attn.v_proj.*"
      "encoder.layer.{i#}.attention.output.dense.*": "encoder.layers.{i}.self_attn.out_proj.*"
      "encoder.layer.{i#}.attention.output.LayerNorm.*": "encoder.layers.{i}.norm1.*"
      "encoder.layer.{i#}.intermediate.dense.*": "encoder.layers.{i}.linear1.*"
      "encoder.layer.{i#}.output.dense.*": "encoder.layers.{i}.linear2.*"
      "encoder.layer.{i#}.output.LayerNorm.*": "encoder.layers.{i}.norm2.*"
      "cls.predictions.transform.dense.*": "cls.predictions.transform.*"
      "cls.predictions.transform.LayerNorm.*": "cls.predictions.layer_norm.*"
      "qa_outputs.*": "classifier.*"
  # The head's bias has two names in both libraries. A checkpoint has one or both.
  - match: 'regex:(?P<head>cls\.predictions|lm_head)\.bias'
    when: has("{head}.decoder.bias")
    drop: true
  - rename: {cls.predictions.bias: cls.predictions.decoder.bias, lm_head.bias: lm_head.decoder.bias}
  - match: cls.predictions.decoder.bias
    copy: cls.predictions.decoder_bias
  - match: lm_head.decoder.bias
    copy: lm_head.bias

  # PaddleNLP only warns of a weight that is missing or unused, so these steps refuse such a model.
  - match: "*"
    except:
      - 'regex:embeddings\.((word|position|token_type)_embeddings|layer_norm)\.(weight|bias)'
      - 'regex:encoder\.layers\.\d+\.(self_attn\.([qkv]|out)_proj|(norm|linear)[12])\.(weight|bias)'
      - 'regex:(pooler\.dense|classifier(\.dense|\.out_proj)?|cls\.seq_relationship)\.(weight|bias)'
      - 'regex:(cls\.predictions|lm_head)\.(transform|dense|layer_norm|decoder)\.(weight|bias)'
      - 'regex:cls\.predictions\.decoder_bias|lm_head\.bias'
    fail: >-
      PaddleNLP's {class_name} has no such weight, and would ignore it; if it belongs to a head
      that you can do without, add --set base_only=true
  - when: count("embeddings.*") + count("encoder.*") != 5 + 16 * layers
    fail: >-
      the embeddings and layers hold {count("embeddings.*") + count("encoder.*")} tensors, but
      PaddleNLP's {class_name} needs {5 + 16 * layers} for the {layers} layers that config.json
      gives; check that the two belong together

  - keep: ["*_embeddings.weight", "*.decoder.weight"]
  - transpose: "*"
  - match: "{name*}"
    when: not bare and matches(name, "regex:(embeddings|encoder|pooler)\..*")
    to: "{family}.{name}"
  # PaddleNLP's Auto classes tell the family from the first of the architectures.
  - when: bare or not matches(config("architectures.0", ""), "regex:(Bert|Roberta)For.*")
    config: {architectures: '["{class_name}Model"]'}
  - config:
      model_type: "{family}"
      type_vocab_size: '{config("type_vocab_size", 2)}'
