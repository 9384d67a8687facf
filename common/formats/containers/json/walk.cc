#include "common/formats/containers/json/walk.h"

#include <boost/json/basic_parser_impl.hpp>
#include <vector>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/storage/bytes/byte_reader.h"

namespace pdconv {
namespace {

// Boost.JSON's handler concept dictates these names.
class JsonHandler {
 public:
  using Type = JsonEvent::Type;
  using Code = boost::json::error_code;
  using Text = boost::json::string_view;

  static constexpr size_t max_object_size = SIZE_MAX;
  static constexpr size_t max_array_size = SIZE_MAX;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;

  explicit JsonHandler(const std::function<void(const JsonEvent&)>& visit) : visit_(visit) {}

  bool on_object_begin(Code&) { return Open(Type::kObject); }
  bool on_array_begin(Code&) { return Open(Type::kArray); }
  bool on_object_end(size_t, Code&) { return Close(); }
  bool on_array_end(size_t, Code&) { return Close(); }

  bool on_key_part(Text part, size_t, Code&) { return Gather(part); }
  bool on_key(Text last, size_t, Code&) {
    path_.back().assign(text_).append(last);
    text_.clear();
    return true;
  }
  bool on_string_part(Text part, size_t, Code&) { return Gather(part); }
  bool on_string(Text last, size_t, Code&) {
    visit_({path_, Type::kText, text_.append(last)});
    text_.clear();
    return true;
  }

  bool on_int64(int64_t value, Text, Code&) {
    return Emit(value < 0 ? Type::kOther : Type::kCount, value);
  }
  bool on_uint64(uint64_t, Text, Code&) { return Emit(Type::kOther); }
  bool on_double(double, Text, Code&) { return Emit(Type::kOther); }
  bool on_bool(bool, Code&) { return Emit(Type::kOther); }
  bool on_null(Code&) { return Emit(Type::kOther); }

  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_number_part(Text, Code&) { return true; }
  bool on_comment_part(Text, Code&) { return true; }
  bool on_comment(Text, Code&) { return true; }

 private:
  bool Emit(Type type, int64_t count = 0) {
    visit_({path_, type, {}, count});
    return true;
  }
  bool Open(Type type) {
    Emit(type);
    path_.emplace_back();
    return true;
  }
  bool Close() {
    path_.pop_back();
    return true;
  }
  bool Gather(Text part) {
    text_.append(part);
    return true;
  }

  const std::function<void(const JsonEvent&)>& visit_;
  std::vector<std::string> path_;
  std::string text_;
};

}  // namespace

std::string_view FromFirstToken(std::string_view head) {
  head = WithoutByteOrderMark(head);
  return head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
}

void WalkJson(const SourcePtr& json, const Inputs& inputs,
              const std::function<void(const JsonEvent&)>& visit) {
  boost::json::basic_parser<JsonHandler> parser({.max_depth = kMaxDepth}, visit);
  ByteReader reader(json);
  const std::string_view head = reader.Peek();
  reader.Skip(head.size() - WithoutByteOrderMark(head).size());
  for (bool more = true; more;) {
    inputs.CheckCancelled();
    const std::string_view piece = reader.Peek();
    more = piece.size() < reader.remaining();
    boost::json::error_code error;
    const size_t used = parser.write_some(more, piece.data(), piece.size(), error);
    if (error == boost::json::error::too_deep) {
      Refuse("its JSON nests deeper than the limit of {}; save or fetch it again", kMaxDepth);
    }
    if (error || used < piece.size()) {
      Refuse("its JSON is damaged or not UTF-8 near byte {} ({}); save or fetch it again",
             reader.position() + used, error ? error.message() : "more follows its end");
    }
    reader.Skip(used);
  }
}

}  // namespace pdconv
