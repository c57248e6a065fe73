// Markup that is safe by construction: only a pattern in the code can hold tags, and all that fills it is escaped.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "tuner/report/wording.h"

namespace autotune::tuner {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

// For text and for attributes in quotes.
std::string escaped(std::string_view text);

template <class Value>
auto as_markup(const Value& value) {
  if constexpr (std::is_same_v<Value, Html>) {
    return value.markup;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return escaped(value);
  }
}

template <class... Values>
Html html(fmt::format_string<decltype(as_markup(std::declval<Values>()))...> pattern, const Values&... values) {
  return {fmt::format(pattern, as_markup(values)...)};
}

// Each is empty if its content is.
Html section(std::string_view id, std::string_view title, const Html& content);
Html table_of(const Table& table);

}  // namespace autotune::tuner
