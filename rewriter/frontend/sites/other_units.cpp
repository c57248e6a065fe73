#include "rewriter/frontend/sites/other_units.h"

#include <llvm/Support/ThreadPool.h>

#include <algorithm>
#include <future>

#include "rewriter/variants_header.h"

namespace autotune::rewriter {
namespace {

ProjectUnit as_compiled_here(ProjectUnit unit, const SourceOptions& own) {
  unit.source.arch = own.arch;
  unit.source.cuda_root = own.cuda_root;
  unit.source.clang_resources = own.clang_resources;
  unit.source.overlay = own.overlay;
  // The launches in a variants.cuh are not the user's.
  if (std::ranges::count(own.defines, kTuningMacro) > 0) unit.source.defines.emplace_back(kTuningMacro);
  return unit;
}

void parse(OtherUnit& other_unit, const Search& search) try {
  const Unit unit(other_unit.unit.source, other_unit.parsed_files);
  other_unit.error = unit.first_error();
  // Each compiler brings its own omp.h, and this Clang has none.
  for (const std::string& header : unit.missing_headers()) {
    if (header == "omp.h") continue;
    other_unit.error = fmt::format("'{}' is not found", header);
    return;
  }
  Uses uses = find_uses(unit, search.name, search.symbol);
  // An error can take a function out of a choice between several, or change an argument's type.
  if (other_unit.error.empty() || (uses.functions <= 1 && !uses.has_invalid_function))
    other_unit.uses = std::move(uses);
} catch (const InputError& error) {
  const std::string_view message = error.what();
  const std::string_view detail = message.substr(message.find('\n') + 1);
  other_unit.error = detail.substr(0, detail.find('\n'));
}

void parse_all(const std::vector<OtherUnit*>& other_units, const Search& search) {
  constexpr std::size_t kMostParsers = 8;  // each holds a few hundred MB
  const std::size_t cores = llvm::hardware_concurrency().compute_thread_count();
  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(std::min(cores, kMostParsers)));
  std::vector<std::shared_future<void>> parses;
  parses.reserve(other_units.size());
  for (OtherUnit* other_unit : other_units)
    parses.push_back(pool.async([other_unit, &search] { parse(*other_unit, search); }));
  for (const std::shared_future<void>& each : parses) each.get();
}

void list_mentions(OtherUnit& other_unit, const Search& search) {
  other_unit.mentions.clear();
  for (const ScannedFile* file : other_unit.files)
    for (const Mention& mention : file->mentions)
      if (!search.declarations.contains(mention.name)) other_unit.mentions.push_back(mention);
}

}  // namespace

bool OtherUnit::includes(const std::filesystem::path& file) const {
  return std::ranges::any_of(files,
                             [&](const ScannedFile* each) { return each->source.path.native() == file.native(); });
}

std::deque<OtherUnit> find_other_units(const Search& search, const ProjectUnit* own, Scanner& scanner) {
  std::deque<OtherUnit> other_units;
  std::vector<OtherUnit*> to_parse;
  for (const ProjectUnit& unit : search.options.project->units) {
    if (&unit == own) continue;
    const ScannedUnit scanned = scanner.scan(unit);
    if (scanned.files.empty()) continue;
    OtherUnit& other_unit = other_units.emplace_back(as_compiled_here(unit, search.options), scanned.files);
    list_mentions(other_unit, search);
    other_unit.error = unit.error;
    const bool may_matter =
        !other_unit.mentions.empty() || scanned.has_computed_include || other_unit.includes(search.definition_file) ||
        (own && unit.source.file == own->source.file) ||
        std::ranges::any_of(scanned.files,
                            [](const ScannedFile* file) { return static_cast<bool>(file->cluster_attribute); });
    if (other_unit.is_cuda() && may_matter && unit.error.empty()) to_parse.push_back(&other_unit);
  }
  parse_all(to_parse, search);
  for (OtherUnit* other_unit : to_parse) {
    for (const SourceFile& file : other_unit->parsed_files) {
      const ScannedFile* scanned = scanner.file(file.path);
      if (scanned && !llvm::is_contained(other_unit->files, scanned)) other_unit->files.push_back(scanned);
    }
    list_mentions(*other_unit, search);
  }
  return other_units;
}

std::vector<Mention> unexplained(const std::vector<Mention>& mentions, const std::optional<Uses>& uses) {
  if (!uses) return mentions;
  std::set<FileOffset> seen = uses->declared;
  for (const Use& use : uses->uses) seen.insert(use.name);
  std::vector<Mention> rest;
  std::ranges::copy_if(mentions, std::back_inserter(rest),
                       [&](const Mention& each) { return !seen.contains(each.name); });
  return rest;
}

}  // namespace autotune::rewriter
