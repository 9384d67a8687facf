// The API's messages as JSON, under the .proto's field names. Unlike protobuf's own JSON, 64-bit
// numbers are numbers and empty lists are present. The text is ASCII, so it is safe on a terminal.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace pdconv::client {

using FieldNumbers = std::initializer_list<int>;

// One line, with no line end. An optional field that is not set is left out.
std::string ToJson(const google::protobuf::Message& message, FieldNumbers leave_out = {});

// Writes an object whose last field is a list too long to hold, with one item on each line.
class JsonListWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  // `head` is a JSON object with the other fields.
  JsonListWriter(std::string_view head, std::string_view list_name, Sink sink);

  void Add(std::string_view item);
  void Finish();

 private:
  Sink sink_;
  std::string_view separator_ = "\n";
};

}  // namespace pdconv::client
