// What the rewriter says about the user's source.
#pragma once

#include <compare>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace autotune::rewriter {

// The user's file, entry or recipe is at fault. The message is complete, and meant for the user.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The entry is a template, of which the file has these instantiations.
class SeveralInstances : public InputError {
 public:
  SeveralInstances(const std::string& message, std::vector<std::string> names)
      : InputError(message), names_(std::move(names)) {}

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

struct Place {
  std::string file;
  int line = 0;

  auto operator<=>(const Place&) const = default;
};

struct Refusal {
  std::string rewrite;
  Place place;
  std::string reason;

  auto operator<=>(const Refusal&) const = default;
};

// A step cannot be applied, or its result cannot be written as the kind of diff that was asked for.
class Refused : public std::runtime_error {
 public:
  explicit Refused(Refusal refusal) : std::runtime_error(refusal.reason), refusal_(std::move(refusal)) {}
  const Refusal& refusal() const { return refusal_; }

  // `kernel` is the place of a refusal that has none.
  void blame(std::string rewrite, const Place& kernel) {
    refusal_.rewrite = std::move(rewrite);
    if (refusal_.place.line == 0) refusal_.place = kernel;
  }

 private:
  Refusal refusal_;
};

}  // namespace autotune::rewriter
