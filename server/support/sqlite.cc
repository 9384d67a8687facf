#include "server/support/sqlite.h"

#include <sqlite3.h>

#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv::server {

Rows::Rows(const Connection& connection, sqlite3_stmt* statement)
    : connection_(&connection), statement_(statement, [](sqlite3_stmt* done) {
        sqlite3_reset(done);
        sqlite3_clear_bindings(done);
      }) {}

bool Rows::Next() {
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) connection_->Check(result);
  return result == SQLITE_ROW;
}

int64_t Rows::Integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::Bind(int index, int64_t number) {
  connection_->Check(sqlite3_bind_int64(statement_.get(), index, number));
}

void Rows::Bind(int index, std::string_view bytes) {
  connection_->Check(
      sqlite3_bind_blob64(statement_.get(), index, bytes.data(), bytes.size(), SQLITE_STATIC));
}

void Rows::FailDamaged() const {
  Refuse("a record in {} is damaged; move the state folder away to start afresh",
         Quote(connection_->path_));
}

Connection::Connection(std::string path, bool writable)
    : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  const int mode = writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  const int result = sqlite3_open_v2(path_.c_str(), &handle, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  Check(result);
  // The timeout is in milliseconds, and a negative cache size is in KiB.
  RunScript("PRAGMA busy_timeout = 5000; PRAGMA cache_size = -1024");
}

void Connection::RunScript(const std::string& sql) {
  Check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

bool Connection::in_transaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

sqlite3_stmt* Connection::Compiled(const char* sql) {
  auto& statement = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!statement) {
    sqlite3_stmt* compiled = nullptr;
    Check(sqlite3_prepare_v2(handle_.get(), sql, -1, &compiled, nullptr));
    statement.reset(compiled);
  }
  return statement.get();
}

void Connection::Check(int result) const {
  if (result == SQLITE_OK) return;
  const bool damaged = result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
  Fail(damaged ? ErrorKind::kInvalid : ErrorKind::kRetry, "cannot use the job store {}: {}{}",
       Quote(path_), sqlite3_errmsg(handle_.get()),
       damaged ? "; move the state folder away to start afresh" : "");
}

}  // namespace pdconv::server
