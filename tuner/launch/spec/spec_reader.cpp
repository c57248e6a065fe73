#include <fmt/format.h>

#include <algorithm>

#include "tuner/launch/spec/spec.h"
#include "tuner/launch/spec/spec_values.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

constexpr std::size_t kMostThreads = 1024;
constexpr std::size_t kMostSharedBytes = 1 << 20;
constexpr std::size_t kMostFileBytes = 16 << 20;

// toml++ limits how deeply values nest, but not keys, and it frees its tables by recursion.
void require_short_keys(std::string_view text, const std::string& place) {
  constexpr std::size_t kMostParts = 256;
  std::size_t parts = 1;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\n' || text[at] == '=' || text[at] == ',') parts = 1;
    if (text[at] != '.' || text[at - 1] == '.' || ++parts <= kMostParts) continue;
    throw InputError(fmt::format("{}:{}: a key has more than {} parts, which is the limit", place,
                                 1 + std::ranges::count(text.substr(0, at), '\n'), kMostParts));
  }
}

class SpecReader {
 public:
  explicit SpecReader(const rewriter::KernelInfo& kernel) : kernel_(kernel) {
    for (const rewriter::Parameter& parameter : kernel.parameters) {
      for (const rewriter::ScalarField& field : parameter.scalars) scalars_[field.name] = field.type;
      for (const rewriter::PointerField& field : parameter.pointers) pointers_[field.name] = field.contents.element;
    }
  }

  LaunchSpec read(const LaunchFlags& flags) && {
    if (flags.file && fs::is_directory(*flags.file)) {
      spec_.captures = {*flags.file};
    } else if (flags.file) {
      read_toml(*flags.file);
    }
    if (!spec_.captures.empty() && flags.has_values()) {
      throw InputError(
          "a capture is replayed as it is, so it does not go with --grid, --block, --shared-bytes or --arg");
    }
    folder_.clear();
    read_flags(flags);
    check_aliases();
    return std::move(spec_);
  }

 private:
  void read_toml(const fs::path& file) {
    if (!fs::is_regular_file(file)) throw InputError("there is no launch file " + file.string());
    folder_ = file.parent_path();
    if (fs::file_size(file) > kMostFileBytes) {
      throw InputError(fmt::format("{} has {} bytes, and the limit is {} MiB. Give large buffers as file = \"PATH\".",
                                   file.string(), fs::file_size(file), kMostFileBytes >> 20));
    }
    const std::string text = read_file(file);
    require_short_keys(text, file);
    toml::table root;
    try {
      root = toml::parse(text, file.string());
    } catch (const toml::parse_error& error) {
      throw InputError(fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
    }
    if (!root.contains("format")) {
      throw InputError(fmt::format("{}:1: format: missing; expected format = {}", file.string(), LaunchSpec::kFormat));
    }
    if (root["format"].value_exact<std::int64_t>() != LaunchSpec::kFormat) {
      SpecEntry{*root.get("format"), "format"}.expected(
          fmt::format("{}, the newest that this version reads", LaunchSpec::kFormat));
    }
    for (const auto& [key, node] : root) {
      if (key.str() != "format") read_top_level({node, std::string(key.str())}, root.contains("capture"));
    }
  }

  void read_top_level(const SpecEntry& entry, bool has_capture) {
    const std::string& key = entry.key;
    if (key == "capture") {
      spec_.captures.insert(spec_.captures.begin(), folder_ / read_text(entry, "a capture's folder"));
    } else if (key == "verify") {
      if (!has_capture) entry.fail("expected capture beside it");
      if (!entry.node.is_array()) entry.expected("a list of captures' folders");
      for (const toml::node& node : *entry.node.as_array()) {
        spec_.captures.push_back(folder_ / read_text({node, key}, "a capture's folder"));
      }
    } else if (has_capture) {
      entry.fail("a capture is replayed as it is; expected only format and verify beside it");
    } else if (key == "grid") {
      spec_.grid = read_dimensions(entry, LaunchRule::kLargestGrid);
    } else if (key == "block") {
      read_block(entry);
    } else if (key == "shared_bytes") {
      spec_.shared_bytes = read_size(entry, 0, kMostSharedBytes);
    } else if (key == "arguments" || key == "symbols") {
      if (!entry.node.is_table()) entry.expected("a table");
      for (const auto& [name, node] : *entry.node.as_table()) {
        const SpecEntry member{node, std::string(name.str())};
        key == "arguments" ? read_argument(member) : read_symbol(member);
      }
    } else {
      entry.fail("unknown key; expected one of format, grid, block, shared_bytes, arguments, symbols, capture, verify");
    }
  }

  static toml::table parse_flag(const std::string& flag, const std::string& value, const char* example) {
    require_short_keys(value, flag);
    try {
      return toml::parse("value = " + value);
    } catch (const toml::parse_error&) {
      throw InputError(fmt::format("{}: expected {}, not '{}'", flag, example, value));
    }
  }

  static toml::table parse_dimensions(const std::string& flag, std::string value) {
    std::ranges::replace(value, 'x', ',');
    return parse_flag(flag, "[" + value + "]", "one to three integers, such as 256 or 16,16");
  }

  void read_flags(const LaunchFlags& flags) {
    if (flags.grid) {
      spec_.grid =
          read_dimensions({*parse_dimensions("--grid", *flags.grid).get("value"), "--grid"}, LaunchRule::kLargestGrid);
    }
    if (flags.block) read_block({*parse_dimensions("--block", *flags.block).get("value"), "--block"});
    if (flags.shared_bytes) {
      const toml::table parsed = parse_flag("--shared-bytes", *flags.shared_bytes, "an integer");
      spec_.shared_bytes = read_size({*parsed.get("value"), "--shared-bytes"}, 0, kMostSharedBytes);
    }
    for (const std::string& argument : flags.arguments) {
      const std::size_t equals = argument.find('=');
      if (equals == std::string::npos) throw InputError(fmt::format("--arg {}: expected NAME=VALUE", argument));
      const std::string name = argument.substr(0, equals);
      const toml::table parsed = parse_flag("--arg " + name, argument.substr(equals + 1),
                                            "a TOML value, such as 1024, 0.5 or { count = 1024, random = [0, 1] }");
      const SpecEntry entry{*parsed.get("value"), name};
      symbol_named(name) != nullptr && !scalars_.contains(name) && !pointers_.contains(name) ? read_symbol(entry)
                                                                                             : read_argument(entry);
    }
  }

  void read_block(const SpecEntry& entry) {
    spec_.block = read_dimensions(entry, LaunchRule::kLargestBlock);
    if (spec_.block->volume() > kMostThreads) entry.expected(fmt::format("at most {} threads", kMostThreads));
  }

  // A struct's fields may be spelt out, as "A.width", or nested in tables and lists.
  void read_argument(const SpecEntry& entry) {
    if (const auto scalar = scalars_.find(entry.key); scalar != scalars_.end()) {
      spec_.scalars[entry.key] = read_number(entry, scalar->second);
    } else if (const auto pointer = pointers_.find(entry.key); pointer != pointers_.end()) {
      spec_.buffers[entry.key] = read_buffer(entry, kernel_.elements[pointer->second], folder_);
      places_[entry.key] = entry.place();
    } else if (entry.node.is_table() && has_fields(entry.key + '.')) {
      for (const auto& [name, node] : *entry.node.as_table()) {
        read_argument({node, fmt::format("{}.{}", entry.key, name.str())});
      }
    } else if (entry.node.is_array() && has_fields(entry.key + '[')) {
      std::size_t index = 0;
      for (const toml::node& node : *entry.node.as_array()) {
        read_argument({node, fmt::format("{}[{}]", entry.key, index++)});
      }
    } else {
      entry.fail(fmt::format("{} has no such argument; expected one of {}", kernel_.name, argument_names()));
    }
  }

  bool has_fields(const std::string& prefix) const {
    const auto matches = [&](const auto& field) { return field.first.starts_with(prefix); };
    return std::ranges::any_of(scalars_, matches) || std::ranges::any_of(pointers_, matches);
  }

  std::string argument_names() const {
    constexpr std::size_t kMostShown = 24;
    std::vector<std::string> names;
    names.reserve(pointers_.size() + scalars_.size());
    for (const auto& [name, element] : pointers_) names.push_back(name);
    for (const auto& [name, type] : scalars_) names.push_back(name);
    if (names.size() > kMostShown) {
      names.resize(kMostShown);
      names.emplace_back("...");
    }
    return fmt::format("{}", fmt::join(names, ", "));
  }

  const rewriter::Symbol* symbol_named(const std::string& name) const {
    const auto found = std::ranges::find(kernel_.symbols, name, &rewriter::Symbol::name);
    return found == kernel_.symbols.end() ? nullptr : &*found;
  }

  void read_symbol(const SpecEntry& entry) {
    const rewriter::Symbol* symbol = symbol_named(entry.key);
    if (symbol == nullptr) {
      std::string names;
      for (const rewriter::Symbol& known : kernel_.symbols) names += (names.empty() ? "one of " : ", ") + known.name;
      entry.fail(fmt::format("{} uses no such variable; expected {}", kernel_.name, names.empty() ? "none" : names));
    }
    const rewriter::Element& element = kernel_.elements[symbol->contents.element];
    spec_.symbols[entry.key] = read_buffer(entry, element, folder_, symbol->bytes / element.bytes);
  }

  void check_aliases() const {
    for (const auto& [name, buffer] : spec_.buffers) {
      const auto* alias = buffer.from<BufferSpec::Alias>();
      if (alias == nullptr) continue;
      const auto fail = [&](const std::string& expected) {
        throw InputError(fmt::format("{}: expected {}", places_.at(name), expected));
      };
      const auto target = spec_.buffers.find(alias->target);
      const bool is_given = target != spec_.buffers.end();
      if (!pointers_.contains(alias->target) || (is_given && !target->second.owns_memory())) {
        fail(fmt::format("an alias of a pointer with memory of its own, not of '{}'", alias->target));
      }
      if (is_given && target->second.count &&
          buffer.offset * element_bytes(name) > *target->second.count * element_bytes(alias->target)) {
        fail("an offset that stays inside " + alias->target);
      }
    }
  }

  std::size_t element_bytes(const std::string& pointer) const { return kernel_.elements[pointers_.at(pointer)].bytes; }

  const rewriter::KernelInfo& kernel_;
  std::map<std::string, rewriter::Scalar> scalars_;
  std::map<std::string, std::size_t> pointers_;  // to their elements
  std::map<std::string, std::string> places_;    // where each buffer was given
  fs::path folder_;
  LaunchSpec spec_;
};

}  // namespace

LaunchSpec read_spec(const LaunchFlags& flags, const rewriter::KernelInfo& kernel) {
  return SpecReader(kernel).read(flags);
}

}  // namespace autotune::tuner
