#include "tuner/export/formula.h"

#include <fmt/format.h>

#include <functional>

namespace autotune::tuner {
namespace {

using Json = Formula::Json;

int binding_of(const Json& json) {
  if (!json.is_array()) return 4;
  if (json[0] == "*" || json[0] == "/" || json[0] == "%") return 3;
  if (json[0] == "+" || json[0] == "-") return 2;
  return json[0] == "<<" ? 1 : json[0] == "argument" || json[0] == "log2" ? 4 : 0;
}

std::string text_of(const Json& json, int least_binding) {
  if (!json.is_array()) return json.is_string() ? json.get<std::string>() : json.dump();
  const auto operation = json[0].get<std::string>();
  if (operation == "argument") return text_of(json[1], 0);
  if (operation == "log2") return fmt::format("ceil(log2({}))", text_of(json[1], 0));
  if (operation == "apart")
    return fmt::format("{} and {} lead into different allocations", text_of(json[1], 0), text_of(json[2], 0));
  const int binding = binding_of(json);
  const std::string text = fmt::format("{} {} {}", text_of(json[1], operation == "<<" ? 3 : binding), operation,
                                       text_of(json[2], binding + 1));
  return binding < least_binding ? "(" + text + ")" : text;
}

}  // namespace

Formula Formula::of(Json json) {
  Formula formula(0);
  formula.json_ = std::move(json);
  return formula;
}

Formula Formula::signed_number(std::int64_t number) { return of(number); }
Formula Formula::named(const std::string& name) { return of(name); }
Formula Formula::argument(const std::string& name) { return of(Json::array({"argument", name})); }
Formula Formula::log2(const Formula& number) { return of(Json::array({"log2", number.json_})); }

Formula Formula::apart(const Formula& one, const Formula& other) {
  return of(Json::array({"apart", one.json_, other.json_}));
}

template <class Work>
Formula Formula::with(const char* operation, const Formula& other, const Work& work) const {
  if (json_.is_number_unsigned() && other.json_.is_number_unsigned())
    return of(work(json_.get<std::uint64_t>(), other.json_.get<std::uint64_t>()));
  return of(Json::array({operation, json_, other.json_}));
}

Formula Formula::operator+(const Formula& other) const {
  return other.json_ == 0 ? *this : with("+", other, std::plus());
}
Formula Formula::operator-(const Formula& other) const { return with("-", other, std::minus()); }

Formula Formula::operator*(const Formula& other) const {
  return json_ == 1 ? other : other.json_ == 1 ? *this : with("*", other, std::multiplies());
}

Formula Formula::operator/(const Formula& other) const {
  return other.json_ == 1 ? *this : with("/", other, std::divides());
}

Formula Formula::operator%(const Formula& other) const {
  return other.json_ == 1 ? Formula(0) : with("%", other, std::modulus());
}

Formula Formula::operator<<(const Formula& other) const {
  return with("<<", other, [](std::uint64_t number, std::uint64_t bits) { return number << bits; });
}

Formula Formula::equals(const Formula& other) const { return with("==", other, std::equal_to()); }
Formula Formula::at_most(const Formula& other) const { return with("<=", other, std::less_equal()); }
Formula Formula::at_least(const Formula& other) const { return with(">=", other, std::greater_equal()); }

std::string Formula::text() const { return text_of(json_, 0); }

}  // namespace autotune::tuner
