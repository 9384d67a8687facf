#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace pdconv::server {

class Connection;

// A running query. Texts and blobs are views that last until the next row.
class Rows {
 public:
  bool Next();
  int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;

  template <typename Message>
  Message Parse(int column) const {
    Message message;
    const std::string_view bytes = Bytes(column);
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) FailDamaged();
    return message;
  }

 private:
  friend class Connection;

  Rows(const Connection& connection, sqlite3_stmt* statement);
  void Bind(int index, int64_t number);
  void Bind(int index, std::string_view bytes);
  [[noreturn]] void FailDamaged() const;

  const Connection* connection_;
  std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement_;
};

// One SQLite connection, for one thread at a time. A failure is an Error that names the file.
class Connection {
 public:
  Connection(std::string path, bool writable);

  // `sql` is a literal, and is compiled once. Strings are bound as blobs, and must outlive the
  // rows.
  template <typename... Values>
  Rows Query(const char* sql, const Values&... values) {
    Rows rows(*this, Compiled(sql));
    [[maybe_unused]] int index = 0;
    (rows.Bind(++index, values), ...);
    return rows;
  }

  template <typename... Values>
  void Run(const char* sql, const Values&... values) {
    Query(sql, values...).Next();
  }

  // Any number of statements.
  void RunScript(const std::string& sql);
  bool in_transaction() const;

 private:
  friend class Rows;

  sqlite3_stmt* Compiled(const char* sql);
  void Check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace pdconv::server
