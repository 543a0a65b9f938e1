#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers as people write them, and the things that stand where a number should. Text is in UTF-8.
namespace infobound {

// Without blanks of any width around it.
std::string_view trimmed(std::string_view text);

// Whether it is a number with this decimal mark, '.' or ','. Digits may be grouped in thousands,
// and true and false count as 1 and 0. `plain` receives the number as a program would write it.
bool is_number(std::string_view cell, char mark, std::string* plain = nullptr);

inline bool is_number(std::string_view cell) {
  return is_number(cell, '.') || is_number(cell, ',');
}

// The number in a censored value, such as "<0.1".
std::optional<std::string_view> detection_limit(std::string_view cell);

// Whether it is a number or stands for one, and so is not part of a title or a header.
bool is_datum(std::string_view cell);

}  // namespace infobound
