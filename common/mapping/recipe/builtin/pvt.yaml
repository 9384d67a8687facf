about: PVT v1 or v2 backbone to OpenMMLab's names, with PyTorch's layouts
format: safetensors
layout: torch
let:
  # In v1, each stage's position embedding takes the place before its blocks.
  shift: has("pos_embed*")
  # In v2, a depthwise convolution sits between the two Linear layers.
  fc2_index: 4 if has("*dwconv*") else 3
steps:
  - drop: ["head*", "norm.*", "cls_token*"]
    optional: true
  - when: has("pos_embed*")
    steps:
      # The class token was dropped, so its position embedding is cut off too.
      - match: pos_embed4
        when: dim(1) == 50
        slice: {axis: 1, start: 1}
        optional: true
      - rename: {"pos_embed{s#}": "layers.{s - 1}.1.0.pos_embed"}
  - match: "block{block*}.attn.q.{k}"
    concat: {with: "block{block}.attn.kv.{k}", axis: 0}
    to: "block{block}.attn.attn.in_proj_{k}"
  # OpenMMLab's feed-forward layers are 1 x 1 convolutions.
  - match: "block*.mlp.fc{n#}.weight"
    reshape: [dim(0), dim(1), 1, 1]
  - rename:
      "block*.attn.proj.*": "block*.attn.attn.out_proj.*"
      "block*.mlp.fc1.*": "block*.ffn.layers.0.*"
      "block*.mlp.fc2.*": "block*.ffn.layers.{fc2_index}.*"
      "patch_embed*.proj.*": "patch_embed*.projection.*"
  - optional: true
    rename:
      "block*.mlp.dwconv.dwconv.*": "block*.ffn.layers.1.*"
      "block*.mlp.*": "block*.ffn.layers.*"
      "norm{s#}.*": "layers.{s - 1}.2.*"
  - rename:
      "patch_embed{s#}.*": "layers.{s - 1}.0.*"
      "block{s#}.{i#}.*": "layers.{s - 1}.1.{i + shift}.*"
