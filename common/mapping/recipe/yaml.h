#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pdconv {

// A YAML value, as a plain tree with aliases expanded. The accessors fail with kInvalid, naming
// the key, if the value is of another kind.
struct Yaml {
  enum class Kind { kNull, kText, kList, kMap };

  Kind kind = Kind::kNull;
  size_t line = 0;
  // This is the value's key in the map that holds it. It is empty for an item of a list.
  std::string key;
  std::string scalar;
  // These are the items of a list, or the values of a map in the order written.
  std::vector<Yaml> children;

  const std::string& Text() const;
  bool Boolean() const;
  // Accepts a list of texts, or a single text.
  std::vector<std::string> Texts() const;
  const std::vector<Yaml>& List() const;
  const std::vector<Yaml>& Map() const;

  // Refuses a map that has a key outside `keys`.
  void AllowKeys(std::span<const std::string_view> keys) const;
  void AllowKeys(std::initializer_list<std::string_view> keys) const { AllowKeys(std::span(keys)); }
  // Returns null if the map lacks the key.
  const Yaml* Find(std::string_view wanted) const;
};

// Parses one YAML document, and takes the size of its tree from `bytes_left`. Refuses a tree that
// is larger than that once its aliases are expanded. Also refuses tags, repeated keys, a second
// document and an alias that refers to itself. Errors name `path` and the line.
Yaml ParseYaml(const std::string& text, std::string_view path, size_t& bytes_left);

}  // namespace pdconv
