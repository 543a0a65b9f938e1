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

// Where a cell ends whose opening quotation mark is at `at`, or null. Without `value`, it may hold
// any text on one line.
const char* read_quoted(const char* at, const char* end, double* value) {
  at = value ? read_number(at + 1, end, *value)
             : std::find_if(at + 1, end, [](char c) { return c == '"' || c == '\n'; });
  return at && at != end && *at == '"' ? at + 1 : nullptr;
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
  const std::size_t lines = std::ranges::count(text, '\n') + 1;
  values.reserve(std::min(lines, text.size() / width + 1) * chosen.size());
  const char* const end = text.data() + text.size();
  // Where the next line starts, or null unless this one is plain.
  const auto read_line = [&](const char* at) -> const char* {
    for (Index column = 0; column < width; ++column) {
      const char* const before = at;
      const char* const start = at = std::find_if_not(at, end, is_blank);
      if (at != end && *at == '"') {
        // After a tab, a quotation mark is ordinary text.
        if (separator != ' ' && std::find(before, at, '\t') != at) return nullptr;
        at = read_quoted(at, end, wanted[column] ? &row[column] : nullptr);
      } else {
        at = wanted[column] ? read_number(at, end, row[column]) : std::find_if(at, end, ends_cell);
      }
      if (!at || (separator == ' ' && (at == start || (at != end && !ends_cell(*at)))))
        return nullptr;
      if (column == 0 && !wanted[0] && std::find(start, at, '#') != at) return nullptr;
      at = std::find_if_not(at, end, is_blank);
      const bool last = column == width - 1;
      if (last ? at == end : separator == ' ') continue;
      if (at == end || *at++ != (last ? '\n' : separator)) return nullptr;
    }
    return at;
  };
  Index odd_lines = 0;
  for (const char* at = text.data(); at != end;) {
    if (const char* const next = read_line(at)) {
      for (Index column : chosen) values.push_back(row[column]);
      at = next;
      continue;
    }
    at = std::find_if(at, end, [](char c) { return c == '"' || c == '\n'; });
    // Empty lines of a wide table must not take more memory than full ones would.
    if ((at != end && *at++ == '"') || ++odd_lines * length(chosen) > length(text)) return {};
    values.insert(values.end(), chosen.size(), NAN);
  }
  return values;
}

std::optional<std::vector<double>> plain_numbers(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; };
  std::vector<double> values;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if_not(at, end, is_space)) != end;) {
    at = read_number(at, end, values.emplace_back());
    if (!at || (at != end && !is_space(*at))) return {};
  }
  return values;
}

}  // namespace infobound
