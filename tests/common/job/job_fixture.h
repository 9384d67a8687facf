#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "common/formats/writers.h"
#include "common/job/jobs.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {

// Converts a safetensors file of eight matrices into `out_`, a folder that holds nothing else.
class JobTest : public ::testing::Test {
 protected:
  using Snapshot = std::map<std::string, std::string>;
  using Adjust = std::function<void(JobContext&)>;

  JobTest() {
    WriteInput(10);
    request_.set_input(in_ / "model.safetensors");
    request_.set_output(out_ / "model.pdparams");
    request_.mutable_mapping()->add_transpose("*");
  }

  // Each matrix takes `rows` KiB.
  void WriteInput(int64_t rows, float first = 0) const {
    Table table;
    for (int i = 0; i < 8; ++i) {
      table.entries.push_back({"w" + std::to_string(i), Counting({rows, 256}, first++)});
    }
    WriteInput(table);
  }

  void WriteInput(Table& table) const {
    Inputs none;
    in_.Write("model.safetensors", BytesOf(LayOut(table, {"safetensors"}, none).files.front()));
  }

  void Shard(uint64_t shard_bytes) {
    request_.set_output(out_ / "model");
    request_.set_format("pdparams");
    request_.set_max_shard_size(shard_bytes);
  }

  v1::Report Run(const Adjust& adjust = nullptr) {
    Cancellation cancellation;
    JobContext context{runtime_, FileSystem(), cancellation};
    if (adjust) adjust(context);
    return Convert(request_, context);
  }
  auto Running(const Adjust& adjust = nullptr) {
    return [this, adjust] { Run(adjust); };
  }

  // Runs `act` when the job reports `phase` with at least `done_bytes`.
  static Adjust At(v1::Progress::Phase phase, const Adjust& act, uint64_t done_bytes = 0) {
    return [=](JobContext& context) {
      context.on_progress = [=, &context](const v1::Progress& progress) {
        if (progress.phase() == phase && progress.done_bytes() >= done_bytes) act(context);
      };
    };
  }

  // Returns everything in `out_`, hidden staging included.
  Snapshot Written() const {
    Snapshot snapshot;
    for (const std::string& path : out_.Contents()) {
      snapshot[path] = std::filesystem::is_directory(out_ / path) ? "" : ReadFile(out_ / path);
    }
    return snapshot;
  }

  // Returns the same without staging and receipts.
  Snapshot Visible() const {
    Snapshot snapshot = Written();
    std::erase_if(snapshot, [](const auto& file) { return file.first.starts_with('.'); });
    return snapshot;
  }

  void ClearOutput() const {
    for (const std::string& path : out_.Contents()) std::filesystem::remove_all(out_ / path);
  }

  // Returns what the request gives when nothing is in its way. Leaves `out_` empty.
  Snapshot CleanResult() {
    ClearOutput();
    Run();
    Snapshot result = Visible();
    ClearOutput();
    return result;
  }

  TempFolder in_;
  TempFolder out_;
  v1::Conversion request_;
  Runtime runtime_{{.memory = 2 * kGiB}};
};

}  // namespace pdconv::testing
