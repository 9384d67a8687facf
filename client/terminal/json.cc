// Protobuf has a JSON printer of its own, but it writes 64-bit integers as strings, with no option
// to do otherwise. Shapes and byte counts have to be numbers for the scripts that read them.
#include "client/terminal/json.h"

#include <google/protobuf/message.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <format>

namespace pdconv::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Timestamp;

bool IsPlainInJson(char32_t unit) {
  return unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\';
}

// Escapes everything but printable ASCII. Names come from untrusted files, and Boost.JSON would
// pass C1 control characters and direction overrides through to the terminal.
void AppendString(std::string& json, const std::string& text) {
  json += '"';
  if (std::ranges::all_of(text, IsPlainInJson)) {
    json += text;
  } else {
    for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>(text)) {
      json += IsPlainInJson(unit) ? std::string(1, static_cast<char>(unit))
                                  : std::format("\\u{:04x}", static_cast<int>(unit));
    }
  }
  json += '"';
}

// One value of a field: the only one, or the one at `index` in a list.
struct FieldValue {
  const Message& message;
  const FieldDescriptor* field;
  int index = 0;

  template <typename GetOnly, typename GetAt>
  decltype(auto) Get(GetOnly get_only, GetAt get_at) const {
    const Reflection* reflection = message.GetReflection();
    return field->is_repeated() ? (reflection->*get_at)(message, field, index)
                                : (reflection->*get_only)(message, field);
  }

  const Message& GetMessage() const {
    const Reflection* reflection = message.GetReflection();
    return field->is_repeated() ? reflection->GetRepeatedMessage(message, field, index)
                                : reflection->GetMessage(message, field);
  }
};

void AppendValue(std::string& json, const FieldValue& value);

void AppendNested(std::string& json, const Message& message) {
  if (const auto* time = dynamic_cast<const Timestamp*>(&message)) {
    AppendString(json, google::protobuf::util::TimeUtil::ToString(*time));
  } else {
    json += ToJson(message);
  }
}

void AppendValue(std::string& json, const FieldValue& value) {
  using R = Reflection;
  const auto append = [&](auto get_only, auto get_at) {
    json += std::format("{}", value.Get(get_only, get_at));
  };
  switch (value.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return append(&R::GetInt32, &R::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return append(&R::GetInt64, &R::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return append(&R::GetUInt32, &R::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return append(&R::GetUInt64, &R::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return append(&R::GetFloat, &R::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return append(&R::GetDouble, &R::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return append(&R::GetBool, &R::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return AppendString(json, value.Get(&R::GetEnum, &R::GetRepeatedEnum)->name());
    case FieldDescriptor::CPPTYPE_STRING:
      return AppendString(json, value.Get(&R::GetString, &R::GetRepeatedString));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return AppendNested(json, value.GetMessage());
  }
}

void AppendField(std::string& json, const Message& message, const FieldDescriptor* field) {
  AppendString(json, field->name());
  json += ": ";
  if (!field->is_repeated()) return AppendValue(json, {message, field});
  json += '[';
  const int size = message.GetReflection()->FieldSize(message, field);
  for (int index = 0; index < size; ++index) {
    if (index > 0) json += ", ";
    AppendValue(json, {message, field, index});
  }
  json += ']';
}

}  // namespace

std::string ToJson(const Message& message, FieldNumbers leave_out) {
  std::string json = "{";
  const auto* type = message.GetDescriptor();
  for (int index = 0; index < type->field_count(); ++index) {
    const FieldDescriptor* field = type->field(index);
    if (std::ranges::contains(leave_out, field->number())) continue;
    if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
    if (json.size() > 1) json += ", ";
    AppendField(json, message, field);
  }
  json += '}';
  return json;
}

JsonListWriter::JsonListWriter(std::string_view head, std::string_view list_name, Sink sink)
    : sink_(std::move(sink)) {
  head.remove_suffix(1);
  sink_(std::format("{}{}\"{}\": [", head, head == "{" ? "" : ", ", list_name));
}

void JsonListWriter::Add(std::string_view item) {
  sink_(std::exchange(separator_, ",\n"));
  sink_(item);
}

void JsonListWriter::Finish() { sink_("\n]}\n"); }

}  // namespace pdconv::client
