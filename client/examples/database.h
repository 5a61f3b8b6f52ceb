#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace example {

// Just enough of SQLite. Failures are thrown, and closing rolls an open transaction back.
class Database {
 public:
  explicit Database(const std::string& path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(path.c_str(), &opened);
    connection_.reset(opened);
    check(status);
    check(sqlite3_busy_timeout(opened, kLockTimeoutMs));
  }

  // Runs one statement with a value for each '?', and returns the first column of its rows.
  template <typename... Values>
  std::vector<std::int64_t> run(const char* sql, const Values&... values) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
    [[maybe_unused]] int index = 0;
    (check(bind(statement, ++index, values)), ...);

    std::vector<std::int64_t> column;
    while (check(sqlite3_step(statement)) == SQLITE_ROW) column.push_back(sqlite3_column_int64(statement, 0));
    return column;
  }

 private:
  static constexpr int kLockTimeoutMs = 60'000;

  static int bind(sqlite3_stmt* statement, int index, std::int64_t number) {
    return sqlite3_bind_int64(statement, index, number);
  }
  static int bind(sqlite3_stmt* statement, int index, std::string_view text) {
    return sqlite3_bind_text(statement, index, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
  }

  int check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    throw std::runtime_error(std::string("SQLite: ") + sqlite3_errmsg(connection_.get()));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

}  // namespace example
