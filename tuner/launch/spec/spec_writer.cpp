#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "tuner/launch/spec/spec.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

std::string quote(const std::string& text) { return fmt::format("{:?}", text); }
std::string quote(const fs::path& path, const fs::path& folder) {
  return quote(fs::proximate(fs::absolute(path), fs::absolute(folder)));
}

std::string text_of(const Number& number) {
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return std::to_string(*integer);
  const std::string text = fmt::format("{}", std::get<double>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string text_of(const Dim3& dim) { return fmt::format("[{}, {}, {}]", dim.x, dim.y, dim.z); }

std::string text_of(const BufferSpec& buffer, bool is_symbol, const fs::path& folder) {
  std::vector<std::string> keys;
  if (buffer.count && !is_symbol) keys.push_back(fmt::format("count = {}", *buffer.count));
  if (buffer.type) keys.push_back(fmt::format("type = \"{}\"", type_name(*buffer.type)));
  if (const auto* random = buffer.from<BufferSpec::Random>()) {
    keys.push_back(fmt::format("random = [{}, {}]", text_of(random->low), text_of(random->high)));
    if (random->seed != 0) keys.push_back(fmt::format("seed = {}", random->seed));
  }
  if (const auto* values = buffer.from<BufferSpec::Values>()) {
    std::vector<std::string> texts;
    for (const Number& value : *values) texts.push_back(text_of(value));
    keys.push_back(fmt::format("values = [{}]", fmt::join(texts, ", ")));
  }
  if (const auto* fill = buffer.from<BufferSpec::Fill>()) keys.push_back("fill = " + text_of(fill->value));
  if (const auto* file = buffer.from<DataFile>()) keys.push_back("file = " + quote(file->path, folder));
  if (const auto* alias = buffer.from<BufferSpec::Alias>()) keys.push_back("alias = " + quote(alias->target));
  if (buffer.from<BufferSpec::Null>() != nullptr) keys.emplace_back("null = true");
  if (buffer.offset != 0) keys.push_back(fmt::format("offset = {}", buffer.offset));
  return fmt::format("{{ {} }}", fmt::join(keys, ", "));
}

std::string captures_in(const LaunchSpec& spec, const fs::path& folder) {
  std::string text = fmt::format("capture = {}\n", quote(spec.captures.front(), folder));
  std::vector<std::string> others;
  for (const fs::path& other : std::span(spec.captures).subspan(1)) others.push_back(quote(other, folder));
  if (!others.empty()) text += fmt::format("verify = [{}]\n", fmt::join(others, ", "));
  return text;
}

}  // namespace

std::string to_toml(const AnnotatedSpec& annotated, const rewriter::KernelInfo& kernel, const fs::path& folder) {
  const LaunchSpec& spec = annotated.spec;
  std::string text = fmt::format("# A launch of {}, for cuda-autotune --launch.\n", kernel.name);
  for (const std::string& assumption : annotated.assumptions) text += fmt::format("# Assumed: {}\n", assumption);
  for (const auto& [name, reason] : annotated.missing) text += fmt::format("# MISSING {}: {}\n", name, reason);
  text += fmt::format("format = {}\n", LaunchSpec::kFormat);
  if (!spec.captures.empty()) return text + captures_in(spec, folder);

  const auto add = [&](const std::string& name, const std::string& value) {
    const bool is_bare = std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    const bool is_missing = std::ranges::any_of(annotated.missing, [&](const auto& gap) { return gap.name == name; });
    text += fmt::format(
        fmt::runtime(is_missing ? "# {} = {}  # MISSING: correct this guess, and uncomment it\n" : "{} = {}\n"),
        is_bare ? name : quote(name), value);
  };
  if (spec.grid) add("grid", text_of(*spec.grid));
  if (spec.block) add("block", text_of(*spec.block));
  if (spec.shared_bytes) add("shared_bytes", std::to_string(*spec.shared_bytes));

  text += "\n[arguments]\n";
  for (const auto& [name, value] : spec.scalars) add(name, text_of(value));
  for (const auto& [name, buffer] : spec.buffers) add(name, text_of(buffer, false, folder));
  if (!spec.symbols.empty()) text += "\n[symbols]\n";
  for (const auto& [name, symbol] : spec.symbols) add(name, text_of(symbol, true, folder));
  return text;
}

}  // namespace autotune::tuner
