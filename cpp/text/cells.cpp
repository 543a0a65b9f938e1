#include "text/cells.hpp"

#include <algorithm>
#include <span>

namespace infobound {
namespace {

using Text = std::string_view;

constexpr Text kWideBlanks[] = {"\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001",
                                "\u2002",   "\u2003", "\u2004", "\u2005", "\u2006",
                                "\u2007",   "\u2008", "\u2009", "\u200a", "\u2028",
                                "\u2029",   "\u202f", "\u205f", "\u3000"};
constexpr Text kMinuses[] = {"-", "\u2212"};
constexpr Text kGroupers[] = {".", ",", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
constexpr Text kInequalities[] = {"<", ">", "\u2264", "\u2265"};
constexpr Text kNotFinite[] = {"nan", "inf", "infinity"};
constexpr Text kAbsent[] = {"na",     "n/a",      "#na",     "#n/a",    "n.a.", "nd",
                            "n.d",    "nd.",      "n.d.",    "null",    "none", "fail",
                            "failed", "diverged", "crashed", "timeout", "?"};

bool is_digit(char c) { return '0' <= c && c <= '9'; }
char lower(char c) { return 'A' <= c && c <= 'Z' ? char(c - 'A' + 'a') : c; }

bool is_word(Text text, Text word) { return std::ranges::equal(text, word, {}, lower); }

bool is_among(Text text, std::span<const Text> words) {
  return std::ranges::any_of(words, [&](Text word) { return is_word(text, word); });
}

// Removes the start of the text, if it is one of these, and returns it.
inline Text take(Text& text, std::span<const Text> choices) {
  for (Text each : choices) {
    if (text.empty() || text[0] != each[0] || !text.starts_with(each)) continue;
    text.remove_prefix(each.size());
    return each;
  }
  return {};
}

bool take(Text& text, char letter) {
  const bool found = !text.empty() && lower(text[0]) == letter;
  text.remove_prefix(found);
  return found;
}

// Such as #DIV/0! and #NAME?.
bool is_spreadsheet_error(Text cell) {
  const auto fits = [](char c) {
    return ('a' <= lower(c) && lower(c) <= 'z') || c == '/' || c == '0';
  };
  return cell.size() > 2 && cell[0] == '#' && (cell.back() == '!' || cell.back() == '?') &&
         std::all_of(cell.begin() + 1, cell.end() - 1, fits);
}

}  // namespace

Text trimmed(Text text) {
  const auto is_ink = [](char c) { return ' ' < c && c < 0x7f; };
  if (text.empty() || (is_ink(text.front()) && is_ink(text.back()))) return text;
  const auto is_blank = [](char c) {
    return ('\t' <= c && c <= '\r') || ('\x1c' <= c && c <= ' ');
  };
  for (std::size_t before = 0; !text.empty() && text.size() != before;) {
    before = text.size();
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.empty() || !((text.front() | text.back()) & 0x80)) break;
    take(text, kWideBlanks);
    for (Text blank : kWideBlanks)
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
  }
  return text;
}

bool is_number(Text cell, char mark, std::string* plain) {
  const auto keep = [&](Text part) {
    if (plain) *plain += part;
  };
  const auto take_sign = [&] {
    if (!take(cell, '+') && !take(cell, kMinuses).empty()) keep("-");
  };
  const auto take_digits = [&] {
    const std::size_t count = std::ranges::find_if_not(cell, is_digit) - cell.begin();
    keep(cell.substr(0, count));
    cell.remove_prefix(count);
    return count;
  };
  if (is_word(cell, "true") || is_word(cell, "false")) {
    keep(lower(cell[0]) == 't' ? "1" : "0");
    return true;
  }
  take_sign();
  const bool from_zero = cell.starts_with('0');
  std::size_t digits = take_digits();
  if (0 < digits && digits <= 3 && !from_zero && !cell.starts_with(mark)) {
    const Text grouper = take(cell, kGroupers);
    for (bool more = !grouper.empty(); more; more = !take(cell, {&grouper, 1}).empty())
      if (take_digits() != 3) return false;
  }
  if (take(cell, mark)) {
    keep(".");
    digits += take_digits();
  }
  if (take(cell, 'e') || take(cell, 'd')) {
    keep("e");
    take_sign();
    if (!take_digits()) return false;
  }
  return digits && cell.empty();
}

std::optional<Text> detection_limit(Text cell) {
  if (take(cell, kInequalities).empty()) return {};
  take(cell, '=');
  return is_number(cell = trimmed(cell)) ? std::optional(cell) : std::nullopt;
}

bool is_datum(Text cell) {
  if (cell.empty()) return false;
  return is_number(cell) || detection_limit(cell) || is_among(cell, kAbsent) ||
         is_among(cell.substr(cell[0] == '-' || cell[0] == '+'), kNotFinite) ||
         is_spreadsheet_error(cell) || cell.find_first_not_of('*') == Text::npos;
}

}  // namespace infobound
