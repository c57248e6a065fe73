#include "tuner/launch/spec/spec_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::Scalar;
using Keys = std::vector<std::string_view>;

// More than any GPU has, and little enough that no size overflows.
constexpr std::size_t kMostBytes = std::size_t{1} << 39;

class BufferReader {
 public:
  BufferReader(const SpecEntry& entry, const rewriter::Element& element, std::optional<std::size_t> fixed_count)
      : entry_(entry), element_(element), is_symbol_(fixed_count.has_value()), buffer_{.count = fixed_count} {}

  BufferSpec read(const fs::path& folder) && {
    if (entry_.node.is_array()) {
      read_values(entry_);
    } else if (entry_.node.is_table()) {
      check_keys();
      read_layout();
      read_source(folder);
    } else if (is_symbol_) {
      buffer_.source = BufferSpec::Fill{read_number(entry_, number_type())};
    } else {
      entry_.expected("a buffer, such as { count = 1024, random = [0, 1] }");
    }
    return std::move(buffer_);
  }

 private:
  std::optional<SpecEntry> find(std::string_view key) const {
    const toml::node* node = entry_.node.as_table()->get(key);
    if (node == nullptr) return std::nullopt;
    return SpecEntry{*node, fmt::format("{}.{}", entry_.key, key)};
  }

  void check_keys() const {
    Keys known{"random", "seed", "fill", "values", "file", "type"};
    if (!is_symbol_) known.insert(known.end(), {"count", "offset", "alias", "null"});
    for (const auto& [key, node] : *entry_.node.as_table()) {
      if (std::ranges::find(known, key.str()) != known.end()) continue;
      find(key.str())->fail(fmt::format("unknown key; expected one of {}", fmt::join(known, ", ")));
    }
    forbid("null", {"random", "fill", "values", "file", "alias", "type", "count", "offset"});
    forbid("alias", {"random", "fill", "values", "file", "type", "count"});
    forbid("file", {"random", "fill", "values"});
    forbid("values", {"random", "fill"});
    forbid("fill", {"random"});
    if (find("seed") && !find("random")) find("seed")->fail("expected random beside it");
  }

  void forbid(std::string_view key, const Keys& others) const {
    for (const std::string_view other : others) {
      if (find(key) && find(other)) find(other)->fail(fmt::format("does not go with {}; expected one of them", key));
    }
  }

  void read_layout() {
    if (const auto count = find("count")) buffer_.count = read_size(*count, 1, kMostBytes / element_.bytes);
    if (const auto offset = find("offset")) buffer_.offset = read_size(*offset, 0, kMostBytes / element_.bytes);
    if (const auto type = find("type")) {
      buffer_.type = type_named(type->node.value_or(""));
      if (!buffer_.type) type->expected("one of " + type_names());
    }
  }

  void read_source(const fs::path& folder) {
    if (const auto random = find("random")) read_random(*random);
    if (const auto fill = find("fill")) buffer_.source = BufferSpec::Fill{read_number(*fill, number_type())};
    if (const auto values = find("values")) read_values(*values);
    if (const auto file = find("file")) read_file(*file, folder);
    if (const auto alias = find("alias")) buffer_.source = BufferSpec::Alias{read_text(*alias, "a pointer's name")};
    if (const auto null = find("null")) {
      if (null->node.value_exact<bool>() != true) null->expected("true");
      buffer_.source = BufferSpec::Null{};
    }
  }

  Scalar number_type() const {
    const Scalar type = buffer_.number_type(element_);
    if (type_name(type).empty()) {
      entry_.fail("its elements are not numbers of one type; expected a file, or a type such as type = \"float32\"");
    }
    return type;
  }

  void read_random(const SpecEntry& entry) {
    const toml::array* range = entry.node.as_array();
    if (range == nullptr || range->size() != 2) entry.expected("a range, [low, high]");
    BufferSpec::Random random{read_number({(*range)[0], entry.key}, number_type()),
                              read_number({(*range)[1], entry.key}, number_type())};
    if (random.high < random.low || !std::isfinite(to_double(random.high) - to_double(random.low))) {
      entry.expected("a finite range whose low end comes first");
    }
    if (const auto seed = find("seed")) {
      random.seed = std::get<std::int64_t>(read_number(*seed, {Scalar::Kind::kSigned, 8}));
    }
    buffer_.source = random;
  }

  void read_values(const SpecEntry& entry) {
    const toml::array* list = entry.node.as_array();
    if (list == nullptr || list->empty()) entry.expected("a list of numbers");
    BufferSpec::Values values;
    for (const toml::node& node : *list) values.push_back(read_number({node, entry.key}, number_type()));
    const std::size_t needed = (values.size() * number_type().bytes + element_.bytes - 1) / element_.bytes;
    buffer_.count = buffer_.count.value_or(needed);
    if (needed > *buffer_.count) {
      entry.fail(fmt::format("has {} numbers; expected at most {}", values.size(),
                             *buffer_.count * element_.bytes / number_type().bytes));
    }
    buffer_.source = std::move(values);
  }

  void read_file(const SpecEntry& entry, const fs::path& folder) {
    const fs::path path = folder / read_text(entry, "a raw or .npy file's path");
    DataFile data;
    try {
      data = inspect_data_file(path);
    } catch (const std::runtime_error& error) {
      entry.fail(fmt::format("cannot use {}: {}", path.string(), error.what()));
    }
    const Scalar type = buffer_.number_type(element_);
    if (data.type && type.bytes > 0 && data.type != type) {
      entry.fail(fmt::format("{} holds {}; expected {}", path.string(), type_name(*data.type), type_name(type)));
    }
    if (!buffer_.count && (data.bytes == 0 || data.bytes % element_.bytes != 0)) {
      entry.fail(
          fmt::format("{} holds {} bytes; expected a multiple of {}", path.string(), data.bytes, element_.bytes));
    }
    buffer_.count = buffer_.count.value_or(data.bytes / element_.bytes);
    if (data.bytes < *buffer_.count * element_.bytes) {
      entry.fail(
          fmt::format("{} holds {} bytes; expected {}", path.string(), data.bytes, *buffer_.count * element_.bytes));
    }
    buffer_.source = std::move(data);
  }

  const SpecEntry& entry_;
  const rewriter::Element& element_;
  bool is_symbol_;
  BufferSpec buffer_;
};

}  // namespace

std::string SpecEntry::place() const {
  const toml::source_region& source = node.source();
  if (source.path) return fmt::format("{}:{}: {}", *source.path, source.begin.line, key);
  return key.starts_with("--") ? key : "--arg " + key;
}

void SpecEntry::fail(const std::string& problem) const { throw rewriter::InputError(place() + ": " + problem); }

void SpecEntry::expected(const std::string& what) const {
  std::ostringstream given;
  given << toml::toml_formatter(node);
  fail(fmt::format("expected {}, not {}", what, node.is_table() ? "a table" : given.str()));
}

Number read_number(const SpecEntry& entry, Scalar type) {
  std::optional<Number> number;
  if (const auto integer = entry.node.value_exact<std::int64_t>()) number = *integer;
  if (const auto real = entry.node.value_exact<double>()) number = *real;
  if (const auto flag = entry.node.value_exact<bool>(); flag && type.kind == Scalar::Kind::kBool) {
    number = std::int64_t{*flag};
  }
  if (!number || !fits(*number, type)) entry.expected(describe_values(type));
  return is_floating(type) ? Number(to_double(*number)) : *number;
}

std::size_t read_size(const SpecEntry& entry, std::size_t least, std::size_t most) {
  const std::optional<std::int64_t> value = entry.node.value_exact<std::int64_t>();
  if (!value || std::cmp_less(*value, least) || std::cmp_greater(*value, most)) {
    entry.expected(fmt::format("an integer from {} to {}", least, most));
  }
  return *value;
}

std::string read_text(const SpecEntry& entry, const std::string& what) {
  if (!entry.node.is_string()) entry.expected(what + " in quotes");
  return entry.node.as_string()->get();
}

Dim3 read_dimensions(const SpecEntry& entry, Dim3 most) {
  const toml::array* list = entry.node.as_array();
  if (list == nullptr) return {static_cast<unsigned>(read_size(entry, 1, most.x))};
  if (list->empty() || list->size() > 3) entry.expected("one to three integers");
  Dim3 dimensions;
  for (int axis = 0; std::cmp_less(axis, list->size()); ++axis) {
    dimensions[axis] = read_size({(*list)[axis], entry.key}, 1, most[axis]);
  }
  return dimensions;
}

BufferSpec read_buffer(const SpecEntry& entry, const rewriter::Element& element, const fs::path& folder,
                       std::optional<std::size_t> fixed_count) {
  return BufferReader(entry, element, fixed_count).read(folder);
}

}  // namespace autotune::tuner
