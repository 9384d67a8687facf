// A plan that runs out of memory is stopped by std::bad_alloc, wherever it is, and is later made
// again. These tests stop it at one allocation after another.
#include <gtest/gtest.h>

#include <filesystem>

#include "common/job/fingerprint.h"
#include "common/job/plan.h"
#include "common/runtime/allocation_meter.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

// Refuses the plan once it has needed more memory `growths` times. Returns whether it came to that.
bool PlanUntilRefused(const v1::Conversion& request, Inputs& inputs, int growths) {
  const auto grow = [&](uint64_t needed) { return growths-- > 0 ? needed : 0; };
  const AllocationMeter meter({.grow_now = grow, .wait_and_grow = grow});
  try {
    MakePlanWithinMeter(request, inputs);
  } catch (...) {
    if (meter.refused_bytes() == 0) throw;
  }
  return meter.refused_bytes() != 0;
}

void ExpectTheSamePlanAfterEveryRefusal(const v1::Conversion& request) {
  SCOPED_TRACE(request.input());
  const auto fingerprint = [&](Inputs& inputs) {
    return Fingerprint(request, MakePlanWithinMeter(request, inputs), inputs);
  };
  Inputs untouched;
  const std::string expected = fingerprint(untouched);
  int growths = 0;
  for (;; growths += 1 + growths / 50) {
    Inputs inputs;
    if (!PlanUntilRefused(request, inputs, growths)) break;
    ASSERT_EQ(fingerprint(inputs), expected) << "after " << growths;
  }
  EXPECT_GT(growths, 5);
}

v1::Conversion ConversionOf(const std::string& input) {
  v1::Conversion request;
  request.set_input(input);
  request.set_output("out.pdparams");
  return request;
}

TEST(OutOfMemory, LeavesEveryReaderFitToPlanAgain) {
  int inputs = 0;
  for (const auto& input :
       std::filesystem::directory_iterator(SourcePath("tests/data/formats/layer"))) {
    v1::Conversion request = ConversionOf(input.path());
    request.mutable_mapping()->set_recipe("identity");
    ExpectTheSamePlanAfterEveryRefusal(request);
    ++inputs;
  }
  EXPECT_GT(inputs, 20);
}

TEST(OutOfMemory, LeavesARecipeAndATargetFitToPlanAgain) {
  const TempFolder folder;
  v1::Conversion request = ConversionOf(SourcePath("tests/data/formats/layer/zip.pt"));
  request.set_emit_map("map.yaml");
  v1::Mapping& mapping = *request.mutable_mapping();
  mapping.mutable_recipe_file()->set_path(
      folder.Write("recipe.yaml", "steps:\n  - rename: {'{name}': '{name}'}\n"));
  mapping.mutable_like()->set_path(SourcePath("tests/data/formats/layer/protocol4.pdparams"));
  ExpectTheSamePlanAfterEveryRefusal(request);
}

}  // namespace
}  // namespace pdconv::testing
