// Arithmetic on whole numbers of any size, and conditions on them, as data that any host can evaluate.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

namespace autotune::tuner {

// As JSON it is a number, a truth value, a name such as "grid.x", or a list of an operation and its operands.
class Formula {
 public:
  using Json = nlohmann::ordered_json;

  Formula(std::uint64_t number) : json_(number) {}  // NOLINT(google-explicit-constructor)
  static Formula signed_number(std::int64_t number);
  static Formula named(const std::string& name);
  // The value of an integer among the kernel's arguments, or a pointer's address.
  static Formula argument(const std::string& name);

  // The least s for which `number` is at most 2 to the s.
  static Formula log2(const Formula& number);
  // One of the pointers is null, or they lead into allocations that do not touch.
  static Formula apart(const Formula& one, const Formula& other);

  // What does not depend on the launch is worked out.
  Formula operator+(const Formula& other) const;
  Formula operator-(const Formula& other) const;
  Formula operator*(const Formula& other) const;
  Formula operator/(const Formula& other) const;
  Formula operator%(const Formula& other) const;
  Formula operator<<(const Formula& other) const;
  Formula equals(const Formula& other) const;
  Formula at_most(const Formula& other) const;
  Formula at_least(const Formula& other) const;

  bool always_holds() const { return json_ == Json(true); }
  const Json& json() const { return json_; }
  std::string text() const;

 private:
  static Formula of(Json json);
  template <class Work>
  Formula with(const char* operation, const Formula& other, const Work& work) const;

  Json json_;
};

}  // namespace autotune::tuner
