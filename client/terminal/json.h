// Prints the API's messages as JSON, with the field names of the .proto files. The text is pure
// ASCII, so it is safe on a terminal.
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

// Returns the message as one line, with no newline. An optional field that is not set is left out.
std::string ToJson(const google::protobuf::Message& message, FieldNumbers leave_out = {});

// Writes a JSON object whose last field is a list that may be too long to hold in memory. Each item
// goes on a line of its own.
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
