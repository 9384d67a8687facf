// The libFuzzer targets. The variable PDCONV_FUZZ_TARGET chooses one. Each takes its input as far
// as a job would, and must end either in success or in a refusal that is safe to print.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/formats/writers.h"
#include "common/mapping/mapping.h"
#include "tests/fuzz/bundle.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

constexpr uint64_t kMaxReadBytes = 256 * kKiB;

void WriteOut(Table& table, Inputs& inputs, size_t choice) {
  constexpr std::array kFormats = {"pdparams", "safetensors", "fluid", "v1", "v2-tar"};
  std::erase_if(table.entries, [](const Entry& entry) { return !entry.problem.empty(); });
  if (table.entries.empty()) return;
  uint64_t total = 0;
  for (const OutputFile& file : LayOut(table, {kFormats[choice % kFormats.size()]}, inputs).files) {
    total += std::min(file.size(), kMaxReadBytes + 1);
    if (total <= kMaxReadBytes) BytesOf(file);
  }
}

void Convert(const std::string& path, size_t choice) {
  Inputs inputs;
  Checkpoint checkpoint = ReadCheckpoint(path, {.everything = choice % 2 == 0}, inputs);
  WriteOut(checkpoint.table, inputs, choice);
}

void ConvertFile(std::string_view bytes) {
  const TempFolder folder;
  Convert(folder.Write("input", bytes), bytes.size());
}

void ConvertZipped(std::string_view bytes) { ConvertFile(ZipOf(ParseBundle(bytes))); }

// Converts a bundle's only file or, if it has several, the folder that holds them.
void ConvertBundle(std::string_view bytes) {
  const TempFolder folder;
  const Bundle files = ParseBundle(bytes);
  for (const auto& [name, content] : files) folder.Write(name, content);
  Convert(files.size() == 1 ? folder / files.begin()->first : folder.path(), bytes.size());
}

// Makes a table from lines that give a name and a shape, such as "fc.weight 4 6".
Table TableFromListing(const std::string& listing) {
  Table table;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line) && table.entries.size() < 64;) {
    std::istringstream words(line);
    std::string name;
    Shape shape;
    words >> name;
    for (unsigned size = 0; shape.size() < 4 && words >> size;) shape.push_back(size % 13);
    if (!name.empty() && IsUtf8(name) &&
        !std::ranges::contains(table.entries, name, &Entry::name)) {
      table.entries.push_back({name, Counting(shape)});
    }
  }
  return table;
}

void MapBundle(std::string_view bytes) {
  const TempFolder folder;
  Bundle files = ParseBundle(bytes);
  for (const auto& [name, content] : files) folder.Write(name, content);
  // A recipe may name any file, so the job is confined to the bundle's folder.
  Inputs inputs(FileSystem({{folder.path()}}));
  MappingOptions options{.model_folder = folder.path()};
  if (files.contains("yaml")) {
    options.recipe = ReadRecipe({folder / "yaml"}, inputs);
  } else if (files.contains("tsv")) {
    options.name_map = TextFile{folder / "tsv"};
  } else if (files.contains("layers")) {
    options.layers = TextFile{folder / "layers"};
  }
  Table table = Map(TableFromListing(files["tensors"]), options, nullptr, inputs).table;
  WriteOut(table, inputs, bytes.size());
}

// run_fuzzers.py makes the seeds for each of these.
const std::map<std::string_view, void (*)(std::string_view)> kTargets = {
    {"pickle", ConvertZipped},      {"zip", ConvertFile},    {"torch", ConvertBundle},
    {"safetensors", ConvertBundle}, {"torch7", ConvertFile}, {"paddle", ConvertBundle},
    {"recipe", MapBundle},          {"name-map", MapBundle},
};

bool IsCleanRefusal(const Error& error) {
  const std::string_view message = error.what();
  const auto steers = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  return error.kind() != ErrorKind::kInternal && error.kind() != ErrorKind::kRetry &&
         IsUtf8(message) && std::ranges::none_of(message, steers);
}

}  // namespace
}  // namespace pdconv::testing

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace pdconv::testing;
  static const auto target = kTargets.at(std::getenv("PDCONV_FUZZ_TARGET"));
  try {
    target({bytes, size});
  } catch (const pdconv::Error& error) {
    if (IsCleanRefusal(error)) return 0;
    std::cerr << "not a clean refusal: " << error.what() << '\n';
    std::abort();
  }
  return 0;
}
