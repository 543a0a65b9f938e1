#include "text/columns.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lanes/check.hpp"

namespace infobound {
namespace {

// Where the number ends, or null.
const char* read_number([[maybe_unused]] const char* at, [[maybe_unused]] const char* end,
                        [[maybe_unused]] double& value) {
#ifdef __cpp_lib_to_chars
  const auto [next, error] = std::from_chars(at, end, value);
  if (error == std::errc() && std::isfinite(value)) return next;
#endif
  return nullptr;
}

}  // namespace

std::optional<std::vector<double>> plain_columns(std::string_view text, char separator, Index width,
                                                 std::span<const Index> chosen) {
  check(width > 0, "a table needs a column");
  std::vector<char> wanted(width);
  for (Index column : chosen) {
    check(0 <= column && column < width, "that column does not exist");
    wanted[column] = true;
  }
  const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto ends_cell = [&](char c) {
    return c == '\n' || (separator == ' ' ? is_blank(c) : c == separator);
  };
  std::vector<double> row(width), values;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    for (Index column = 0; column < width; ++column) {
      const char* const start = at = std::find_if_not(at, end, is_blank);
      at = wanted[column] ? read_number(at, end, row[column]) : std::find_if(at, end, ends_cell);
      if (!at || (separator == ' ' && (at == start || (at != end && !ends_cell(*at))))) return {};
      at = std::find_if_not(at, end, is_blank);
      const bool last = column == width - 1;
      if (last ? at == end : separator == ' ') continue;
      if (at == end || *at++ != (last ? '\n' : separator)) return {};
    }
    for (Index column : chosen) values.push_back(row[column]);
  }
  return values;
}

}  // namespace infobound
