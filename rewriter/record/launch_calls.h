// The calls of a host function, as the launches that they stand for.
#pragma once

#include <string>
#include <string_view>

namespace autotune::rewriter {

// `Scan_launch2` is one of `Scan`.
std::string kernel_of_launcher(std::string_view launcher);

// `K_launch(grid, block, 0, 0, x)` becomes `K<<<grid, block>>>(x)`. Declarations and other mentions stay.
std::string with_launches(std::string text, const std::string& launcher, const std::string& kernel);

// The kernel in the last launch of a host function's text, or empty. The user may have renamed it.
std::string last_launched(std::string_view text);

// `K_as_tuned([=] ... {}, captures)` becomes the lambda alone.
std::string without_lambda_mark(std::string text, const std::string& mark);

// The calls go to another host function of the same kernel.
std::string with_calls_renamed(std::string text, const std::string& launcher, const std::string& other);

}  // namespace autotune::rewriter
