about: TCFormer backbone to OpenMMLab's names, with PyTorch's layouts
format: safetensors
layout: torch
steps:
  - match: "*patch_embed*"
    replace: {".proj.": ".projection."}
