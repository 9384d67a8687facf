about: Hugging Face BERT to PaddleNLP
model_types: [bert]
format: paddlenlp
steps:
  - use: hf-encoder
  - tokenizer:
      model_input_names: '["input_ids", "token_type_ids", "attention_mask"]'
      cls_token: "[CLS]"
      mask_token: "[MASK]"
      pad_token: "[PAD]"
      sep_token: "[SEP]"
      unk_token: "[UNK]"
