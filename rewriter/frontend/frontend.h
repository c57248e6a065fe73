// From a file to a ParsedKernel. This folder alone sees Clang's AST.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/inventory.h"
#include "rewriter/source_options.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Both throw InputError.
std::shared_ptr<ParsedKernel> parse_kernel(const SourceOptions& options, const std::string& entry);
std::vector<std::string> parse_kernel_names(const SourceOptions& options);

// As take_inventory(). `closer_look` gets each kernel's name and tree, and may describe it in the front end's place.
using CloserLook = std::function<std::optional<KernelInfo>(const std::string&, const Function&)>;
Inventory read_inventory(const SourceOptions& options, const CloserLook& closer_look);

}  // namespace autotune::rewriter
