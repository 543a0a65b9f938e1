#include "text/rows.hpp"

#include <algorithm>

#include "text/cells.hpp"

namespace infobound {
namespace {

using Text = std::string_view;

bool parts(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

// Whether the lines that a quoted cell joins are rows of their own. If they are one row, then its
// first line or its last can hold most of its numbers, but not both.
bool are_rows(Text lines, char separator, Index width) {
  std::vector<Index> numbers{0};
  for (std::size_t start = 0, at = 0; at <= lines.size(); ++at) {
    if (at < lines.size() && lines[at] != '\n' && !parts(lines[at], separator)) continue;
    numbers.back() += is_number(trimmed(lines.substr(start, at - start)));
    if (at < lines.size() && lines[at] == '\n') numbers.push_back(0);
    start = at + 1;
  }
  const auto is_row = [&](Index count) { return 2 * count > width; };
  return std::any_of(numbers.begin() + 1, numbers.end() - 1, is_row) ||
         (is_row(numbers.front()) && is_row(numbers.back()));
}

}  // namespace

Rows::Rows(Text text, char separator, Index first) : letters_(text.size(), ' ') {
  const bool spaced = separator == ' ';
  const char *at = text.data(), *const end = at + text.size();
  const auto goes_on = [&] { return at != end && *at != '\n'; };
  char* out = letters_.data();
  while (at != end) {
    const char* const line = at;
    Index joined = 0;
    for (bool more = true; more; at += more = goes_on()) {
      while (at != end && (*at == ' ' || (spaced && *at == '\t'))) ++at;
      const char* const start = out;
      const bool quoted = at != end && *at == '"';
      if (quoted) {
        // A mark that is doubled stands for itself, and a single one closes the cell.
        while (++at != end && (*at != '"' || (at + 1 != end && at[1] == '"' && ++at)))
          joined += (*out++ = *at) == '\n' && at + 1 != end;
        if (at != end)
          ++at;
        else if (joined)
          unclosed = first;
      }
      for (char c; at != end && (c = *at) != '\n' && !parts(c, separator); ++at) *out++ = c;
      const Text cell = trimmed({start, out});
      if (quoted || !spaced || !cell.empty()) cells_.push_back(cell);
    }
    Text whole(line, at);
    if (joined && whole.ends_with('\n')) whole.remove_suffix(1);
    const auto row = cells_.begin() + starts_.back();
    if (joined && !runaway && are_rows(whole, separator, cells_.end() - row)) runaway = first;
    const auto is_empty = [](Text cell) { return cell.empty(); };
    if (std::all_of(row, cells_.end(), is_empty) && (spaced ? trimmed(whole) : whole) != "\"\"")
      cells_.erase(row, cells_.end());
    end_row(first);
    first += joined + 1;
    at += at != end;
  }
}

Rows::Rows(const std::vector<std::pair<Index, std::vector<std::string>>>& rows) {
  for (const auto& [number, cells] : rows)
    for (const std::string& cell : cells) letters_ += cell;
  const char* at = letters_.data();
  for (const auto& [number, cells] : rows) {
    for (const std::string& cell : cells) at += cells_.emplace_back(at, cell.size()).size();
    end_row(number);
  }
}

void Rows::end_row(Index number) {
  numbers_.push_back(number);
  starts_.push_back(length(cells_));
}

bool is_comment(Rows::Cells cells) {
  if (cells.empty() || !cells[0].starts_with('#') || is_datum(cells[0])) return false;
  const Text name = cells[0].substr(1);
  const Index numbers =
      std::ranges::count_if(cells.subspan(1), [](Text cell) { return is_number(cell); });
  return name.empty() || trimmed(name) != name || 2 * numbers <= length(cells) - 1;
}

Text first_lines(Text text, Index count) {
  std::size_t end = 0;
  while (count-- > 0 && end < text.size()) end = std::min(text.find('\n', end), text.size()) + 1;
  return text.substr(0, end);
}

}  // namespace infobound
