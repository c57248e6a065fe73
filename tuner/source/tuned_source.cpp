#include "tuner/source/tuned_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/report/output_files.h"
#include "tuner/report/text.h"
#include "tuner/source/compile_commands.h"
#include "tuner/source/source_files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using rewriter::Texts;
using rewriter::Tuning;
using Words = std::vector<std::string>;

rewriter::Kernel parse(const Words& words, const std::string& arch, const Texts& texts) {
  const Options options = parse_options(words);
  rewriter::SourceOptions source = ready_to_parse(options.source, arch.empty() ? options.source.arch : arch);
  source.overlay = texts;
  source.project = nullptr;  // no launch matters here
  const StackGuard guard = guard_parse(source.file);
  return rewriter::Kernel::parse(source, options.entry);
}

// Namespaces and template arguments may be left out, as for --entry.
bool is_named(std::string entry, std::string wanted) {
  std::erase(entry, ' ');
  std::erase(wanted, ' ');
  return ("::" + entry).ends_with("::" + wanted) ||
         ("::" + entry.substr(0, entry.find_first_of("<("))).ends_with("::" + wanted);
}

std::string cannot_be_checked(const std::string& error) {
  return fmt::format("cannot be checked: {}. If it was tuned with -I, -D, --std or -p, give those", headline(error));
}

}  // namespace

TunedSource::TunedSource(const Options& options) : options_(options) {
  if (!options.source.file.empty()) {
    require_source_file(options.source.file);
    units_.push_back(fs::weakly_canonical(fs::absolute(options.source.file)));
  } else {
    for (const BuildUnit& unit : list_units(options.project.build))
      if (unit.is_cuda && unit.error.empty() && fs::exists(unit.flags.source.file))
        units_.push_back(fs::weakly_canonical(unit.flags.source.file));
    if (units_.empty())
      throw InputError(fmt::format("the build in {} compiles no CUDA file", options.project.build.string()));
  }
  const rewriter::SourceOptions source = parse_options(words_for(units_.front(), {.entry = "any"})).source;
  const StackGuard guard = guard_parse(source.file);
  build_ = rewriter::read_build_texts(ready_to_parse(source, source.arch));
}

bool TunedSource::is_wanted(const fs::path& file, const std::string& entry) const {
  return (options_.source.file.empty() || build_.units.at(units_.front()).contains(file)) &&
         (options_.entry.empty() || is_named(entry, options_.entry));
}

std::vector<Tuning> TunedSource::tunings() const {
  std::vector<Tuning> all = rewriter::find_tunings(texts());
  std::erase_if(all, [&](const Tuning& tuning) { return !is_wanted(tuning.file, tuning.entry); });
  return all;
}

// Those that read the file, or else all.
std::vector<fs::path> TunedSource::units_for(const fs::path& file) const {
  std::vector<fs::path> units;
  std::ranges::copy_if(units_, std::back_inserter(units), [&](const fs::path& unit) {
    return build_.units.contains(unit) && build_.units.at(unit).contains(file);
  });
  return units.empty() ? units_ : units;
}

Words TunedSource::words_for(const fs::path& unit, const Tuning& tuning) const {
  Words words{options_.source.file.empty() ? fs::proximate(unit) : options_.source.file, "--entry", tuning.entry};
  if (words[0].starts_with('-')) words[0].insert(0, "./");
  // A build knows its flags better, and those that are typed go on top.
  if (options_.project.build.empty())
    for (const std::string& define : tuning.defines) words.push_back("-D" + define);
  std::ranges::move(words_of(options_.typed, {"file", "entry", "check", "refresh", "revert"}),
                    std::back_inserter(words));
  return words;
}

// Units may compile a header's kernel with other macros, and the one that was tuned is not on record.
Freshness TunedSource::compare(const Tuning& tuning, const Texts& original) const {
  Freshness result;
  for (const fs::path& unit : units_for(tuning.file)) {
    const Words words = words_for(unit, tuning);
    try {
      const rewriter::Kernel kernel = parse(words, tuning.arch, original);
      if (kernel.is_source_of(tuning)) return {true, "is up to date"};
      if (result.recipe) continue;
      result.why = "is out of date: the kernel, or something that it uses, has changed";
      try {
        result = {false, result.why, kernel.recipe_of(tuning), words};
      } catch (const InputError& error) {
        result.why += fmt::format(", and {}", error.what());
      }
    } catch (const InputError& error) {
      if (result.why.empty()) result.why = cannot_be_checked(error.what());
    }
  }
  return result;
}

Freshness TunedSource::freshness_of(const Tuning& tuning) const {
  if (!tuning.has_record) return {false, "has no record, since the first release wrote it, so it cannot be checked"};
  constexpr auto kDiscard = rewriter::HandEdits::kDiscard;
  Freshness result;
  try {
    result = compare(tuning, rewriter::without_tunings(texts(), {tuning}, kDiscard));
  } catch (const rewriter::EditedByHand& error) {
    if (!tuning.has_copy())
      return {true, "is in the kernel itself, which has been edited since and is your own code now"};
    result.why = fmt::format("cannot be checked: {}", error.what());
  } catch (const InputError& error) {
    result.why = fmt::format("cannot be checked: {}", error.what());
  }
  // A later diff may have edited the same template in place, or this one's host function.
  std::vector<Tuning> others = rewriter::find_tunings({{tuning.file, texts().at(tuning.file)}});
  try {
    if (result.is_fresh || others.size() < 2) return result;
    const Freshness bare = compare(tuning, rewriter::without_tunings(texts(), others, kDiscard));
    return bare.is_fresh ? bare : result;
  } catch (const InputError&) {
    return result;
  }
}

Texts TunedSource::headers() const {
  Texts headers;
  for (const auto& [path, text] : texts())
    if (const auto entry = rewriter::entry_of_header(text); entry && is_wanted(path, *entry)) headers[path] = text;
  if (const fs::path own = options_.out / kVariants; options_.has_own_out && fs::is_regular_file(own))
    if (const std::string text = read_file(own); rewriter::entry_of_header(text)) headers[fs::canonical(own)] = text;
  return headers;
}

Freshness TunedSource::freshness_of_header(const fs::path& path, const std::string& text) const {
  const Tuning tuning{.entry = *rewriter::entry_of_header(text)};
  // It is made from the kernel as it was before any diff of its own.
  std::vector<Texts> sources{texts()};
  std::vector<Tuning> own = rewriter::find_tunings(texts());
  std::erase_if(own, [&](const Tuning& each) { return !is_named(each.entry, tuning.entry); });
  Freshness result;
  try {
    if (!own.empty()) sources.push_back(rewriter::without_tunings(texts(), own, rewriter::HandEdits::kDiscard));
  } catch (const InputError& error) {
    result.why = fmt::format("cannot be checked: {}", error.what());
  }
  for (const fs::path& unit : units_for(path)) {
    for (const Texts& source : sources) {
      try {
        if (parse(words_for(unit, tuning), rewriter::arch_of_header(text), source).is_source_of_header(text))
          return {true, "is up to date"};
        result = {
            false, "is out of date: the kernel, or something that it uses, has changed", {}, words_for(unit, tuning)};
      } catch (const InputError& error) {
        if (result.why.empty()) result.why = cannot_be_checked(error.what());
      }
    }
  }
  return result;
}

}  // namespace autotune::tuner
