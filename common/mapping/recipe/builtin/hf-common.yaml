about: A part of every Hugging Face recipe. Refuse quantized models, and settle a tied head
let:
  embedding: "'embed_tokens.weight'"
  head: "'lm_head.weight'"
  needs_head: false
  ties_by_default: false
  config_ties: config("tie_word_embeddings", ties_by_default)
optional: true
steps:
  - when: config("quantization_config", "") != ""
    fail: >-
      config.json has a quantization_config, and PaddleNLP cannot load such weights; convert the
      unquantized model

  # A safetensors file stores a tied pair under only one of its names, which may be the head's.
  - match: "{name*}"
    when: name == head and config_ties and not has("{embedding}")
    to: "{embedding}"
  - when: not has("{embedding}")
    fail: the checkpoint lacks {embedding}, so it is not a whole model of this family
  - let:
      tied: config_ties and (not has("{head}") or same(head, embedding))
  - match: "{name*}"
    when: tied and name == head
    drop: true
  - when: config_ties and not tied and has("{head}")
    note: >-
      {head} is stored apart from the embedding and may differ from it, so it is not tied; if the
      two are equal, --set tied=true ties them
  - when: needs_head and not tied and not has("{head}")
    fail: >-
      the checkpoint lacks {head}, and config.json does not tie it to the embedding; add
      --set base_only=true to convert the model without a head
  - config:
      tie_word_embeddings: "{'true' if tied else 'false'}"
