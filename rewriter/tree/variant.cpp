#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

std::string Variant::local_name(const std::string& wish) { return unused_name(wish, kernel->names_in_kernel); }

std::string Variant::global_name(const std::string& wish) { return unused_name(wish, kernel->names_in_file); }

std::string Variant::helper(const std::string& wish, const std::function<std::string(const std::string&)>& write) {
  if (!helpers.contains(wish)) {
    const std::string name = global_name(wish);
    helpers[wish] = {name, write(name)};
  }
  return helpers[wish].name;
}

std::string Variant::unused_name(const std::string& wish, const std::set<std::string>& users) {
  std::string name = wish;
  for (int number = 2; users.contains(name) || names_.contains(name); ++number) name = wish + std::to_string(number);
  names_.insert(name);
  return name;
}

}  // namespace autotune::rewriter
