about: Hugging Face RoBERTa to PaddleNLP
model_types: [roberta]
format: paddlenlp
steps:
  - use: hf-encoder
    set: {family: "'roberta'", class_name: "'Roberta'"}
  # Positions count from pad_token_id, which defaults to 1 in transformers but to 0 in PaddleNLP.
  - config:
      pad_token_id: '{config("pad_token_id", 1)}'
  - tokenizer:
      model_input_names: '["input_ids", "attention_mask"]'
      bos_token: <s>
      cls_token: <s>
      eos_token: </s>
      mask_token: <mask>
      pad_token: <pad>
      sep_token: </s>
      unk_token: <unk>
