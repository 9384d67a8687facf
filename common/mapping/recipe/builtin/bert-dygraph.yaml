about: A static-graph BERT folder to the folder tree that the dygraph BERT loads
format: fluid
steps:
  - rename:
      word_embedding: bert/Embedding_0.word_embedding
      pos_embedding: bert/Embedding_1.pos_embedding
      sent_embedding: bert/Embedding_2.sent_embedding
      pre_encoder_layer_norm_scale: bert/PrePostProcessLayer_0/LayerNorm_0._layer_norm_scale
      pre_encoder_layer_norm_bias: bert/PrePostProcessLayer_0/LayerNorm_0._layer_norm_bias
      pooled_fc.w_0: bert/FC_0.pooled_fc.w_0
      pooled_fc.b_0: bert/FC_0.pooled_fc.b_0
      mask_lm_out_fc.b_0: head/Layer_0.mask_lm_out_fc.b_0
      mask_lm_trans_fc.w_0: head/FC_0.mask_lm_trans_fc.w_0
      mask_lm_trans_fc.b_0: head/FC_0.mask_lm_trans_fc.b_0
      mask_lm_trans_layer_norm_scale: head/PrePostProcessLayer_0/LayerNorm_0._layer_norm_scale
      mask_lm_trans_layer_norm_bias: head/PrePostProcessLayer_0/LayerNorm_0._layer_norm_bias
      next_sent_fc.w_0: head/FC_1.next_sent_fc.w_0
      next_sent_fc.b_0: head/FC_1.next_sent_fc.b_0
  # A training run also saves Adam's state.
  - drop: ["*_moment{#}_{#}", "*_beta{#}_pow_acc_{#}"]
    optional: true
  - rename:
      "encoder_layer_{i#}_multi_head_att_query_fc.{k}": "layer{i}/MultiHeadAttentionLayer_0/FC_0.query_fc.{k}"
      "encoder_layer_{i#}_multi_head_att_key_fc.{k}": "layer{i}/MultiHeadAttentionLayer_0/FC_1.key_fc.{k}"
      "encoder_layer_{i#}_multi_head_att_value_fc.{k}": "layer{i}/MultiHeadAttentionLayer_0/FC_2.value_fc.{k}"
      "encoder_layer_{i#}_multi_head_att_output_fc.{k}": "layer{i}/MultiHeadAttentionLayer_0/FC_3.output_fc.{k}"
      "encoder_layer_{i#}_ffn_fc_{n#}.{k}": "layer{i}/PositionwiseFeedForwardLayer_0/FC_{n}.ffn_fc_{n}.{k}"
      "encoder_layer_{i#}_post_att_layer_norm_{k}": "layer{i}/PrePostProcessLayer_1/LayerNorm_0.post_att_layer_norm_{k}"
      "encoder_layer_{i#}_post_ffn_layer_norm_{k}": "layer{i}/PrePostProcessLayer_3/LayerNorm_0.post_ffn_layer_norm_{k}"
  - match: "encoder_layer_*"
    fail: the dygraph model has no place for this parameter of an encoder layer
  - rename:
      "layer{i#}/*": "PretrainModelLayer_0/BertModelLayer_0/EncoderLayer_0/EncoderSubLayer_{i}/*"
      "bert/*": "PretrainModelLayer_0/BertModelLayer_0/*"
      "head/*": "PretrainModelLayer_0/*"
  - let:
      unused: count("*") - count("PretrainModelLayer_0/*")
  - when: unused > 0
    steps:
      - note: "left out {unused} tensors that the dygraph model has no place for"
      - drop: "*"
        except: "PretrainModelLayer_0/*"
