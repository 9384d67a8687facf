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
  // Its key in the map that holds it, or that holds its list.
  std::string key;
  std::string scalar;
  // The items of a list, or the values of a map in the order written.
  std::vector<Yaml> children;

  const std::string& Text() const;
  bool Boolean() const;
  // A list of texts, or one text.
  std::vector<std::string> Texts() const;
  const std::vector<Yaml>& List() const;
  const std::vector<Yaml>& Map() const;

  // Refuses a map with any other key.
  void AllowKeys(std::span<const std::string_view> keys) const;
  void AllowKeys(std::initializer_list<std::string_view> keys) const { AllowKeys(std::span(keys)); }
  // Null if the map lacks the key.
  const Yaml* Find(std::string_view wanted) const;
};

// Refuses tags, repeated keys, a second document, and aliases that cycle or that expand the text
// past `bytes_left`, which it reduces. Errors name `path` and the line.
Yaml ParseYaml(const std::string& text, std::string_view path, size_t& bytes_left);

}  // namespace pdconv
