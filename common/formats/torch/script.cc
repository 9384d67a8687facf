#include "common/formats/torch/script.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "common/formats/torch/rebuild.h"

namespace pdconv::torch {
namespace {

// Returns the names in a line such as `__buffers__ = ["a", "b", ]`.
std::vector<std::string> QuotedNames(std::string_view line) {
  std::vector<std::string> names;
  bool quoted = false;
  for (const auto part : std::views::split(line, '"')) {
    if (quoted) names.emplace_back(part.begin(), part.end());
    quoted = !quoted;
  }
  return names;
}

}  // namespace

bool ScriptClasses::IsInstance(pickle::Value value) {
  return value.kind() == pickle::Kind::kObject && value.module().starts_with("__torch__") &&
         value.state().kind() == pickle::Kind::kDict;
}

ScriptClasses::Classes ScriptClasses::ParseSource(std::string_view source) {
  constexpr std::string_view kClass = "class ";
  Classes classes;
  Weights* current = nullptr;
  for (const auto part : std::views::split(source, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (line.starts_with(kClass)) {
      const std::string_view rest = line.substr(kClass.size());
      current = &classes[std::string(rest.substr(0, rest.find_first_of("(:")))];
    } else if (current != nullptr && line.starts_with("  __parameters__ = ")) {
      current->parameters = QuotedNames(line);
    } else if (current != nullptr && line.starts_with("  __buffers__ = ")) {
      current->buffers = QuotedNames(line);
    }
  }
  return classes;
}

const ScriptClasses::Weights& ScriptClasses::WeightsOf(pickle::Value instance) {
  const auto [module, is_new] = by_module_.try_emplace(std::string(instance.module()));
  if (is_new) {
    std::string path = module->first;
    std::ranges::replace(path, '.', '/');
    module->second = ParseSource(read_source_("code/" + path + ".py"));
  }
  return module->second[std::string(instance.name())];
}

void ScriptClasses::ForEachChild(pickle::Value instance, const Tree::ChildVisitor& visit) {
  const Weights& weights = WeightsOf(instance);
  const pickle::Value attributes = instance.state();
  std::unordered_map<std::string, pickle::Word> unvisited;
  attributes.ForEachPair(
      [&](pickle::Value key, pickle::Value child) { unvisited[key.AsText()] = child.word(); });
  const auto visit_named = [&](const std::string& name) {
    const auto attribute = unvisited.extract(name);
    visit(name, attribute ? attribute.mapped() : pickle::Heap::kNone);
  };
  std::ranges::for_each(weights.parameters, visit_named);
  if (weights.buffers) std::ranges::for_each(*weights.buffers, visit_named);
  attributes.ForEachPair([&](pickle::Value key, pickle::Value child) {
    if (child.module().starts_with("__torch__") || (!weights.buffers && IsTensor(child))) {
      visit_named(key.AsText());
    }
  });
}

}  // namespace pdconv::torch
