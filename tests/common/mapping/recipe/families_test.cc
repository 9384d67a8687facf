// Tests the names, shapes, config fields and refusals of the Hugging Face recipes. The values are
// checked against real PaddleNLP, in tests/interop.

#include "tests/common/mapping/mapped.h"

#include <format>

namespace pdconv::testing::families {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;
using Tensors = std::vector<std::pair<std::string, Shape>>;

Tensors operator+(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensors Under(const std::string& prefix, Tensors tensors) {
  for (auto& tensor : tensors) tensor.first.insert(0, prefix);
  return tensors;
}

// Returns a weight of this `shape`, and a bias that is as long as the weight's `bias_axis`.
Tensors Biased(const std::string& layer, const Shape& shape, size_t bias_axis = 0) {
  return {{layer + ".weight", shape}, {layer + ".bias", {shape[bias_axis]}}};
}

// Each model has one layer, a width of 4 and 9 tokens.
Tensors DecoderWith(const Tensors& mlp) {
  const Tensors layer = {
      {"input_layernorm.weight", {4}},     {"self_attn.q_proj.weight", {4, 4}},
      {"self_attn.k_proj.weight", {2, 4}}, {"self_attn.v_proj.weight", {2, 4}},
      {"self_attn.o_proj.weight", {4, 4}}, {"post_attention_layernorm.weight", {4}}};
  return Under("layers.0.", layer + mlp) +
         Tensors{{"embed_tokens.weight", {9, 4}}, {"norm.weight", {4}}};
}

Tensors Mlp(const std::string& prefix) {
  return Under(
      prefix,
      {{"gate_proj.weight", {6, 4}}, {"up_proj.weight", {6, 4}}, {"down_proj.weight", {4, 6}}});
}

Tensors QkvBiases() {
  return Under("self_attn.", {{"q_proj.bias", {4}}, {"k_proj.bias", {2}}, {"v_proj.bias", {2}}});
}

Tensors StackedExperts() {
  return Under("mlp.", {{"gate.weight", {2, 4}},
                        {"experts.gate_up_proj", {2, 12, 4}},
                        {"experts.down_proj", {2, 4, 6}}});
}

Tensors Head() { return {{"lm_head.weight", {9, 4}}}; }
Tensors Headless() { return Under("model.", DecoderWith(Mlp("mlp."))); }
Tensors Llama() { return Headless() + Head(); }

Tensors Encoder() {
  Tensors layer = Biased("intermediate.dense", {6, 4}) + Biased("output.dense", {4, 6}) +
                  Biased("output.LayerNorm", {4}) + Biased("attention.output.LayerNorm", {4});
  for (const std::string part : {"self.query", "self.key", "self.value", "output.dense"}) {
    layer = layer + Biased("attention." + part, {4, 4});
  }
  return Under("encoder.layer.0.", layer) +
         Under("embeddings.", {{"word_embeddings.weight", {9, 4}},
                               {"position_embeddings.weight", {8, 4}},
                               {"token_type_embeddings.weight", {2, 4}},
                               {"LayerNorm.gamma", {4}},
                               {"LayerNorm.beta", {4}},
                               {"position_ids", {1, 8}}});
}

Tensors Gpt() {
  const Tensors layer = Biased("ln_1", {4}) + Biased("ln_2", {4}) +
                        Biased("attn.c_attn", {4, 12}, 1) + Biased("attn.c_proj", {4, 4}) +
                        Biased("mlp.c_fc", {4, 16}, 1) + Biased("mlp.c_proj", {16, 4}, 1);
  return Under("h.0.", layer) + Biased("ln_f", {4}) +
         Tensors{{"wte.weight", {9, 4}}, {"wpe.weight", {8, 4}}, {"h.0.attn.bias", {1, 1, 8, 8}}};
}

class Families : public ::testing::Test {
 protected:
  // Writes a config.json for a model of this `type`, to which `fields` are added.
  MappingOptions For(const std::string& type, const std::string& fields = R"("other": 0)",
                     std::map<std::string, std::string> set = {}) {
    folder_.Write("config.json",
                  std::format(R"({{"model_type": "{}", "num_hidden_layers": 1, "n_layer": 1,
                      "n_embd": 4, "n_head": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
                      "num_local_experts": 2, "num_experts": 2, {}}})",
                              type, fields));
    return {.set = std::move(set), .model_folder = folder_.path(), .output_carries_config = true};
  }

 private:
  TempFolder folder_;
};

TEST_F(Families, LlamaGetsItsPrefixAndLayouts) {
  const Table table =
      Mapped(TableOf(Llama()), For("llama", R"("rope_parameters": {"rope_theta": 37.5})"));
  EXPECT_THAT(
      Listed(table),
      UnorderedElementsAre("llama.embed_tokens.weight [9, 4]", "llama.norm.weight [4]",
                           "llama.layers.0.input_layernorm.weight [4]",
                           "llama.layers.0.post_attention_layernorm.weight [4]",
                           "llama.layers.0.self_attn.q_proj.weight [4, 4]",
                           "llama.layers.0.self_attn.k_proj.weight [4, 2]",
                           "llama.layers.0.self_attn.v_proj.weight [4, 2]",
                           "llama.layers.0.self_attn.o_proj.weight [4, 4]",
                           "llama.layers.0.mlp.gate_proj.weight [4, 6]",
                           "llama.layers.0.mlp.up_proj.weight [4, 6]",
                           "llama.layers.0.mlp.down_proj.weight [6, 4]", "lm_head.weight [4, 9]"));
  EXPECT_THAT(table.config_fields, Contains(Pair("rope_theta", "37.5")));
}

TEST_F(Families, FusingIsAnOptionThatTheConfigRecords) {
  const Table table = Mapped(
      TableOf(Under("model.", DecoderWith(Mlp("mlp.") + QkvBiases())) + Head()),
      For("qwen2", R"("a": 0)", {{"fuse_attention_qkv", "true"}, {"fuse_attention_ffn", "true"}}));
  EXPECT_THAT(Listed(table),
              IsSupersetOf({"qwen2.layers.0.self_attn.qkv_proj.weight [4, 8]",
                            "qwen2.layers.0.self_attn.qkv_proj.bias [8]",
                            "qwen2.layers.0.mlp.gate_up_fused_proj.weight [4, 12]"}));
  EXPECT_THAT(table.config_fields, IsSupersetOf({Pair("fuse_attention_qkv", "true"),
                                                 Pair("fuse_attention_ffn", "true")}));
  const MappingOptions mistral = For("mistral", R"("a": 0)", {{"fuse_attention_qkv", "true"}});
  EXPECT_THAT([&] { Mapped(TableOf(Llama()), mistral); }, FailsWith(ErrorKind::kUsage, "fuse"));
}

TEST_F(Families, AHeadStaysTiedOnlyIfItIsTheEmbedding) {
  const auto check = [&](const Table& input, const MappingOptions& options, bool tied) {
    const Table table = Mapped(input, options);
    EXPECT_EQ(table.config_fields.at("tie_word_embeddings"), tied ? "true" : "false");
    EXPECT_EQ(std::ranges::count(Listed(table), "lm_head.weight [4, 9]"), tied ? 0 : 1);
  };
  const std::string ties = R"("tie_word_embeddings": true)";
  Table shared = TableOf(Llama());
  shared.entries.back().tensor =
      std::ranges::find(shared.entries, "model.embed_tokens.weight", &Entry::name)->tensor;
  check(shared, For("llama", ties), true);
  check(shared, For("llama"), false);
  check(TableOf(Headless()), For("llama", ties), true);
  check(TableOf(Headless()), For("mistral", ties), false);
  check(TableOf(Llama()), For("llama", ties), false);
  check(TableOf(Llama()), For("llama", ties, {{"tied", "true"}}), true);
}

TEST_F(Families, StackedExpertsComeApart) {
  EXPECT_THAT(Listed(Mapped(TableOf(DecoderWith(StackedExperts())), For("mixtral"))),
              IsSupersetOf({"layers.0.block_sparse_moe.gate.weight [4, 2]",
                            "layers.0.block_sparse_moe.experts.0.w1.weight [4, 6]",
                            "layers.0.block_sparse_moe.experts.1.w2.weight [6, 4]",
                            "layers.0.block_sparse_moe.experts.1.w3.weight [4, 6]"}));
  const Tensors mlp = StackedExperts() + QkvBiases() + Mlp("mlp.shared_expert.") +
                      Tensors{{"mlp.shared_expert_gate.weight", {1, 4}}};
  EXPECT_THAT(Listed(Mapped(TableOf(Under("model.", DecoderWith(mlp)) + Head()), For("qwen2_moe"))),
              IsSupersetOf({"qwen2_moe.layers.0.mlp.experts.1.up_proj.weight [4, 6]",
                            "qwen2_moe.layers.0.mlp.shared_expert_gate.weight [4, 1]"}));
}

TEST_F(Families, EncodersKeepTheirTaskHeads) {
  EXPECT_THAT(
      Listed(
          Mapped(TableOf(Under("bert.", Encoder()) + Biased("qa_outputs", {2, 4})), For("bert"))),
      IsSupersetOf({"bert.embeddings.word_embeddings.weight [9, 4]",
                    "bert.embeddings.layer_norm.weight [4]", "bert.encoder.layers.0.norm1.bias [4]",
                    "bert.encoder.layers.0.linear1.weight [4, 6]", "classifier.weight [4, 2]"}));
  EXPECT_THAT(Listed(Mapped(TableOf(Under("roberta.", Encoder()) + Tensors{{"lm_head.bias", {9}}}),
                            For("roberta"))),
              IsSupersetOf({"roberta.encoder.layers.0.self_attn.out_proj.weight [4, 4]",
                            "lm_head.bias [9]", "lm_head.decoder.bias [9]"}));
}

TEST_F(Families, Gpt2KeepsItsLayoutsAndSplitsAttention) {
  const Table table =
      Mapped(TableOf(Gpt()), For("gpt2", R"("architectures": ["GPT2LMHeadModel"])"));
  EXPECT_THAT(Listed(table), IsSupersetOf({"gpt.embeddings.position_embeddings.weight [8, 4]",
                                           "gpt.decoder.layers.0.self_attn.v_proj.weight [4, 4]",
                                           "gpt.decoder.layers.0.linear1.weight [4, 16]"}));
  EXPECT_THAT(table.config_fields,
              IsSupersetOf({Pair("model_type", "gpt"), Pair("intermediate_size", "16")}));
}

TEST_F(Families, BaseOnlyLeavesOutAHeadThatPaddleNlpLacks) {
  const Tensors head = {{"score.dense.weight", {3, 4}}};
  for (const auto& [type, body] : {std::pair("llama", Headless()),
                                   {"bert", Under("bert.", Encoder())},
                                   {"gpt2", Under("transformer.", Gpt())}}) {
    EXPECT_THAT(Refusal(TableOf(body + head), For(type)), HasSubstr("--set base_only=true"));
    const Table base = Mapped(TableOf(body + head), For(type, R"("a": 0)", {{"base_only", "on"}}));
    EXPECT_THAT(Listed(base),
                ::testing::Each(Not(::testing::ContainsRegex("^(score|llama|bert|gpt)"))));
  }
}

TEST_F(Families, RefuseASettingThatPaddleNlpWouldIgnore) {
  const Tensors qwen = DecoderWith(Mlp("mlp.") + QkvBiases());
  for (const auto& [type, tensors, fields, cause] :
       std::vector<std::tuple<std::string, Tensors, std::string, std::string>>{
           {"llama", Llama(), R"("attention_bias": true)", "attention_bias"},
           {"llama", Llama(), R"("hidden_act": "gelu")", "hidden_act 'gelu'"},
           {"llama", Llama(), R"("rope_parameters": {"rope_type": "yarn"})", "'yarn'"},
           {"llama", Llama(), R"("partial_rotary_factor": 0.5)", "partial_rotary_factor"},
           {"llama", Llama(), R"("quantization_config": {"bits": 4})", "unquantized"},
           {"mistral", Llama(), R"("rope_scaling": {"type": "linear"})", "'linear'"},
           {"mistral", Llama(), R"("hidden_act": "xielu")", "'xielu'"},
           {"mistral", Llama(), R"("sliding_window": 16)", "--set max_position_embeddings=16"},
           {"qwen2", qwen,
            R"("use_sliding_window": true, "sliding_window": 16, "max_window_layers": 0)",
            "sliding_window"},
           {"qwen2_moe", qwen, R"("norm_topk_prob": true)", "norm_topk_prob"},
           {"qwen2_moe", qwen, R"("mlp_only_layers": [0])", "mlp_only_layers"},
           {"bert", Encoder(), R"("is_decoder": true)", "is_decoder"},
           {"bert", Encoder(), R"("hidden_act": "gelu_new")", "'gelu_new'"},
           {"roberta", Encoder(), R"("position_embedding_type": "relative_key")", "relative_key"},
           {"gpt2", Gpt(), R"("activation_function": "gelu")", "'gelu'"},
           {"gpt2", Gpt(), R"("layer_norm_epsilon": 1e-6)", "not 1e-06"},
           {"gpt2", Gpt(), R"("scale_attn_by_inverse_layer_idx": true)", "scale_attn"},
           {"qwen3", Llama(), R"("a": 0)", "the known types are: bert, gpt2, llama"}}) {
    EXPECT_THAT(Refusal(TableOf(tensors), For(type, fields)), HasSubstr(cause));
  }
  EXPECT_NO_THROW(Mapped(TableOf(qwen), For("qwen2", R"("sliding_window": 16)")));
}

TEST_F(Families, RefuseWeightsThatPaddleNlpWouldIgnoreOrInvent) {
  const Tensors extra = {{"model.layers.0.self_attn.q_norm.weight", {2}}};
  EXPECT_THAT(Refusal(TableOf(Llama() + extra), For("llama")), HasSubstr("q_norm"));
  EXPECT_THAT(Refusal(TableOf(Headless()), For("llama")), HasSubstr("lacks lm_head.weight"));
  EXPECT_THAT(Refusal(TableOf(Gpt() + Head()), For("gpt2")), HasSubstr("--set tied=true"));
  Tensors wide = Llama();
  wide[1].second = {8, 4};
  EXPECT_THAT(Refusal(TableOf(wide), For("llama")), HasSubstr("head_dim"));
  for (auto [type, tensors] : {std::pair("llama", Llama()), {"bert", Encoder()}, {"gpt2", Gpt()}}) {
    tensors.erase(tensors.begin());
    EXPECT_THAT(Refusal(TableOf(tensors), For(type)), HasSubstr("belong together"));
  }
}

TEST_F(Families, AnotherFormatSaysThatTheConfigIsNotWritten) {
  MappingOptions options = For("llama");
  options.output_carries_config = false;
  EXPECT_THAT(Mapped(TableOf(Llama()), options).notes, Contains(HasSubstr("--format paddlenlp")));
}

TEST(Unstack, TakesEachIndexAndRefusesWhatHasNone) {
  const MappingOptions options = WithRecipe("steps: [{match: a, unstack: 'a{part() + 1}'}]");
  const Table table = Mapped(TableOf({{"a", {3, 2}}}), options);
  EXPECT_THAT(Listed(table), ElementsAre("a1 [2]", "a2 [2]", "a3 [2]"));
  EXPECT_THAT(ValuesAt(table, 2), ElementsAre(4, 5));
  EXPECT_THAT(Refusal(TableOf({{"a", {}}}), options), HasSubstr("nothing to unstack"));
}

}  // namespace
}  // namespace pdconv::testing::families
