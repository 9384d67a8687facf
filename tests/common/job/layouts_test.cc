// Tests that an output with PyTorch's layouts is never taken for Paddle's by a later job, and that
// a job writes the format that its recipe names.
#include "common/formats/readers.h"
#include "tests/common/job/job_fixture.h"

namespace pdconv::testing {
namespace {

class Layouts : public JobTest {
 protected:
  Layouts() { request_.clear_mapping(); }

  Checkpoint ReadOutput() const {
    Inputs inputs;
    return ReadCheckpoint(request_.output(), {}, inputs);
  }
};

TEST_F(Layouts, PdparamsRecordsThatItKeepsPyTorchs) {
  request_.mutable_mapping()->set_recipe("identity");
  request_.set_dtype("bfloat16");
  Run();
  const Checkpoint output = ReadOutput();
  EXPECT_EQ(output.table.layout, Layout::kTorch);
  EXPECT_EQ(output.table.entries[0].tensor.dtype(), DType::kBFloat16);
}

TEST_F(Layouts, AnEmittedMapDecidesNoMoreThanItsJobDid) {
  request_.mutable_mapping()->set_recipe("identity");
  request_.mutable_mapping()->add_transpose("w0");
  request_.set_emit_map(in_ / "map.yaml");
  const Snapshot expected = CleanResult();
  request_.clear_emit_map();
  request_.clear_mapping();
  request_.mutable_mapping()->mutable_recipe_file()->set_path(in_ / "map.yaml");
  Run();
  EXPECT_TRUE(Visible() == expected);
  EXPECT_EQ(ReadOutput().table.layout, Layout::kTorch);
}

TEST_F(Layouts, ARecipeNamesTheFormatIfNothingElseDoes) {
  request_.set_output(out_ / "model");
  request_.mutable_mapping()->mutable_recipe_file()->set_path(in_ / "r.yaml");
  in_.Write("r.yaml", "{steps: [keep: '*']}");
  const auto check = [&] { CheckRequest(request_, FileSystem()); };
  EXPECT_THAT(check, FailsWith(ErrorKind::kUsage, "does not tell the output format"));
  EXPECT_THAT(Running(), FailsWith(ErrorKind::kUsage, "does not tell the output format"));
  in_.Write("r.yaml", "{steps: [keep: '*'], format: fluid}");
  EXPECT_NO_THROW(check());
  EXPECT_EQ(Run().output_format(), "fluid");
}

TEST_F(Layouts, ATargetFromPyTorchIsRefused) {
  request_.set_input(SourcePath("tests/data/torch/tiny.pt"));
  v1::TextFile& target = *request_.mutable_mapping()->mutable_like();
  target.set_path(request_.input());
  EXPECT_THAT(Running(), IsRefused("not Paddle"));
  target.set_content(
      R"({"format": "torch-zip", "tensors": [{"name": "w", "dtype": "int8", "shape": []}]})");
  EXPECT_THAT(Running(), IsRefused("not Paddle"));
}

TEST_F(Layouts, AFolderOfTensorsIsReadWholeWhateverTheirNames) {
  Table table{.entries = {{"fc.bias", Counting({2})}, {"neuron.th", Counting({1})}}};
  WriteInput(table);
  for (const char* format : {"fluid", "v1"}) {
    request_.set_format(format);
    request_.set_output(out_ / format);
    Run();
    EXPECT_EQ(ReadOutput().table.entries.size(), 2) << format;
  }
}

}  // namespace
}  // namespace pdconv::testing
