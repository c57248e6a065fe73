// What a GPU architecture allows.
#pragma once

#include <string_view>

namespace autotune::rewriter {

struct Architecture {
  // From a name such as `sm_90a`.
  static Architecture named(std::string_view name);

  int number = 90;

  // That one multiprocessor holds at once.
  int most_threads() const;
  int most_blocks() const;
};

}  // namespace autotune::rewriter
