#include "common/mapping/recipe/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

constexpr size_t kMaxYamlDepth = 64;
constexpr std::string_view kQuoteIt =
    "if a name or pattern starts with *, {, [, !, & or #, or holds ': ', quote it";

// The tree is built from yaml-cpp's events, because its own nodes allow repeated keys and cycles.
class YamlBuilder : public YAML::EventHandler {
 public:
  explicit YamlBuilder(size_t& bytes_left) : bytes_left_(bytes_left) {}

  Yaml TakeRoot() { return std::move(root_); }
  size_t line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a comma outside brackets, yaml-cpp never advances, and starts one empty document after
    // another. Two starts at the same position give that away.
    line_ = mark.line + 1;
    if (std::exchange(document_start_, mark.pos) == mark.pos) Refuse("a ',' is out of place");
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Start(Yaml::Kind::kNull, mark, ""), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Yaml node = Start(Yaml::Kind::kText, mark, tag);
    node.scalar = value;
    CountBytes(value.size());
    Add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Refuse("an alias refers to a value that holds it");
    CountCopy(found->second, open_.size());
    Add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({Start(Yaml::Kind::kList, mark, tag), anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({Start(Yaml::Kind::kMap, mark, tag), anchor});
  }

  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Open {
    Yaml node;
    YAML::anchor_t anchor;
    std::optional<Yaml> key;
    std::set<std::string> keys;
  };

  Yaml Start(Yaml::Kind kind, const YAML::Mark& mark, const std::string& tag) {
    line_ = mark.line + 1;
    // yaml-cpp gives a plain scalar the tag "?", and a quoted one the tag "!".
    if (!tag.empty() && tag != "?" && tag != "!") Refuse("YAML tags are not used; {}", kQuoteIt);
    CheckDepth(open_.size());
    CountBytes(2);
    return {.kind = kind, .line = line_};
  }

  static void CheckDepth(size_t depth) {
    if (depth > kMaxYamlDepth) Refuse("it nests deeper than the limit of {}", kMaxYamlDepth);
  }

  void CountBytes(size_t bytes) {
    if (bytes > bytes_left_) {
      Refuse("with its aliases and the recipes it uses, it is over the limit of 1 MiB");
    }
    bytes_left_ -= bytes;
  }

  void CountCopy(const Yaml& node, size_t depth) {
    CheckDepth(depth);
    CountBytes(2 + node.key.size() + node.scalar.size());
    for (const Yaml& child : node.children) CountCopy(child, depth + 1);
  }

  void Close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    Add(std::move(done.node), done.anchor);
  }

  void Add(Yaml node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      CountCopy(node, 0);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (root_.kind != Yaml::Kind::kNull)
        Refuse("a second YAML document starts; remove the '---'");
      root_ = std::move(node);
    } else if (open_.back().node.kind == Yaml::Kind::kList) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      AddToMap(open_.back(), std::move(node));
    }
  }

  static void AddToMap(Open& map, Yaml node) {
    if (!map.key) {
      if (node.kind != Yaml::Kind::kText) Refuse("a key is not text; {}", kQuoteIt);
      if (!map.keys.insert(node.scalar).second) {
        Refuse("{} is given twice; if a new step was meant, start it with '- '",
               Quote(node.scalar));
      }
      map.key = std::move(node);
      return;
    }
    node.key = std::move(map.key->scalar);
    node.line = map.key->line;
    map.key.reset();
    map.node.children.push_back(std::move(node));
  }

  size_t& bytes_left_;
  size_t line_ = 1;
  int document_start_ = -1;
  Yaml root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Yaml> anchors_;
};

}  // namespace

const std::string& Yaml::Text() const {
  if (kind != Kind::kText) Refuse("{} needs one text; {}", Quote(key), kQuoteIt);
  return scalar;
}

bool Yaml::Boolean() const {
  const std::string word = LowerCase(scalar);
  if (word != "true" && word != "false") Refuse("{} needs true or false", Quote(key));
  return word == "true";
}

std::vector<std::string> Yaml::Texts() const {
  if (kind != Kind::kList) return {Text()};
  std::vector<std::string> texts;
  for (const Yaml& item : children) {
    if (item.kind != Kind::kText) Refuse("{} needs a list of texts; {}", Quote(key), kQuoteIt);
    texts.push_back(item.scalar);
  }
  return texts;
}

const std::vector<Yaml>& Yaml::List() const {
  if (kind != Kind::kList) Refuse("{} needs a list, with '- ' before each item", Quote(key));
  return children;
}

const std::vector<Yaml>& Yaml::Map() const {
  if (kind != Kind::kMap) {
    Refuse("expected 'key: value' pairs{}", key.empty() ? "" : " under " + Quote(key));
  }
  return children;
}

void Yaml::AllowKeys(std::span<const std::string_view> keys) const {
  for (const Yaml& child : Map()) {
    if (!std::ranges::contains(keys, child.key)) {
      Refuse("{} is not a key here; the keys are {}", Quote(child.key), Join(keys, ", "));
    }
  }
}

const Yaml* Yaml::Find(std::string_view wanted) const {
  const auto found = std::ranges::find(Map(), wanted, &Yaml::key);
  return found == children.end() ? nullptr : &*found;
}

Yaml ParseYaml(const std::string& text, std::string_view path, size_t& bytes_left) {
  std::istringstream stream(text);
  YamlBuilder builder(bytes_left);
  try {
    WithContext([&] { return FileLine(path, builder.line()); },
                [&] {
                  YAML::Parser parser(stream);
                  while (parser.HandleNextDocument(builder)) {
                  }
                });
  } catch (const YAML::Exception& error) {
    const size_t line = error.mark.is_null() ? builder.line() : error.mark.line + 1;
    Refuse("{}: this is not YAML ({}); indent with spaces and, {}", FileLine(path, line),
           Escape(error.msg.substr(0, 200)), kQuoteIt);
  }
  return builder.TakeRoot();
}

}  // namespace pdconv
