// Runs every recipe, name map and layer list in the docs on the checkpoint shown below it.
#include <re2/re2.h>

#include "common/base/text.h"
#include "tests/common/mapping/mapped.h"

namespace pdconv::testing {
namespace {

std::pair<std::string, Shape> ExampleTensor(const std::string& line) {
  Shape shape;
  re2::StringPiece sizes(line.c_str() + line.find(' '));
  for (int64_t size = 0; RE2::FindAndConsume(&sizes, "(\\d+)", &size);) shape.push_back(size);
  return {line.substr(0, line.find(' ')), shape};
}

void RunExample(const std::string& kind, const std::string& text, const std::string& listing) {
  SCOPED_TRACE(text);
  const TempFolder folder;
  MappingOptions options{.model_folder = folder.path()};
  const TextFile file{"example", text};
  if (kind == "yaml") options.recipe = WithRecipeFile(file).recipe;
  if (kind == "tsv") options.name_map = file;
  if (kind == "layers") options.layers = file;
  std::vector<std::pair<std::string, Shape>> inputs;
  std::vector<std::string> outputs;
  Layout layout = Layout::kTorch;
  re2::StringPiece rest(listing);
  for (std::string word, value; RE2::Consume(&rest, "(\\w+) +(.*)\n", &word, &value);) {
    if (word == "in") inputs.push_back(ExampleTensor(value));
    if (word == "out") outputs.push_back(value);
    if (word == "config") folder.Write("config.json", value);
    if (word == "set") options.set.emplace(SplitAt(value, '=')[0], SplitAt(value, '=')[1]);
    if (word == "layout" && value == "paddle") layout = Layout::kPaddle;
  }
  Table table = TableOf(inputs);
  table.layout = layout;
  EXPECT_EQ(Listed(Mapped(table, options)), outputs);
}

TEST(MappingDocs, EveryExampleGivesWhatItShows) {
  const RE2 example("```(yaml|tsv|layers)\n([^`]*)```\n(?:\n```text\n([^`]*)```)?");
  for (const char* page : {"docs/recipes.md", "docs/old-scripts.md"}) {
    const std::string text = ReadFile(SourcePath(page));
    re2::StringPiece rest(text);
    int count = 0;
    for (std::string kind, body, listing;
         RE2::FindAndConsume(&rest, example, &kind, &body, &listing); ++count) {
      RunExample(kind, body, listing);
    }
    EXPECT_GT(count, 0) << page;
  }
}

}  // namespace
}  // namespace pdconv::testing
