#include "tests/client/cli_fixture.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <fstream>

#include "common/base/sizes.h"

namespace pdconv::testing {
namespace {

std::string SafetensorsHeader(const std::string& json) {
  const uint64_t size = json.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + json;
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

CliFixture::CliFixture() { Write("tiny.pt", ReadFile(SourcePath("tests/data/torch/tiny.pt"))); }

Outcome CliFixture::Run(const Words& arguments) const {
  return RunProgram(Words{BuildPath("bin/pdconv")} + arguments, {environment, path()});
}

std::unique_ptr<Process> CliFixture::Start(const Words& arguments) const {
  return std::make_unique<Process>(Words{BuildPath("bin/pdconv")} + arguments,
                                   ProcessOptions{environment, path()});
}

bool CliFixture::Has(const std::string& name) const {
  return std::filesystem::exists(*this / name);
}

std::map<std::string, std::string> CliFixture::ReadFolder(const std::string& name) const {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(*this / name)) {
    files[entry.path().filename()] = ReadFile(entry.path());
  }
  return files;
}

bool CliFixture::HasStaging() const {
  return std::ranges::any_of(std::filesystem::directory_iterator(path()), [](const auto& entry) {
    return entry.path().filename().native().starts_with('.');
  });
}

void CliFixture::WriteLarge(const std::string& name, uint64_t bytes) const {
  const std::string header = SafetensorsHeader(
      std::format(R"({{"small":{{"dtype":"F32","shape":[1],"data_offsets":[0,4]}},)"
                  R"("large":{{"dtype":"F32","shape":[{}],"data_offsets":[4,{}]}}}})",
                  bytes / 4, bytes + 4));
  const std::string path = Write(name, header);
  std::filesystem::resize_file(path, header.size() + 4 + bytes);
  std::fstream file(path);
  for (uint64_t offset = 0; offset < bytes; offset += kMiB) {
    file.seekp(static_cast<std::streamoff>(header.size() + offset)) << offset;
  }
}

std::string Vectors(const Words& names, char fill) {
  std::string json = "{";
  for (size_t index = 0; index < names.size(); ++index) {
    json += std::format(R"("{}":{{"dtype":"F32","shape":[1],"data_offsets":[{},{}]}},)",
                        names[index], 4 * index, 4 * index + 4);
  }
  json.back() = '}';
  return SafetensorsHeader(json) + std::string(4 * names.size(), fill);
}

void PrintTo(const Outcome& outcome, std::ostream* stream) {
  *stream << std::format("exit {}\nstdout: {:.2000}\nstderr: {:.2000}", outcome.code, outcome.out,
                         outcome.err);
}

}  // namespace pdconv::testing
