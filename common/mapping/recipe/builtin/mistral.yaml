about: Hugging Face Mistral to PaddleNLP
model_types: [mistral]
format: paddlenlp
steps:
  - use: hf-decoder
    set:
      family: "'mistral'"
      class_name: "'Mistral'"
      window: config("sliding_window", 0)
  # Paddle would embed the padding token as zeros, though it is often the end-of-text token too.
  - config: {pad_token_id: "null"}
