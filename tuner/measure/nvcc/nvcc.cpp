#include "tuner/measure/nvcc/nvcc.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <future>
#include <set>
#include <utility>

#include "rewriter/installed_package.h"
#include "runtime/toolkit.h"
#include "tuner/cache/digest.h"
#include "tuner/measure/nvcc/nvcc_products.h"
#include "tuner/measure/nvcc/nvcc_words.h"
#include "tuner/measure/nvcc/source_mirror.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// One of the intermediate files that `nvcc --keep` left, whose names vary between its versions.
std::string read_kept(const fs::path& folder, std::string_view extension) {
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == extension) return read_file(path);
  }
  throw std::runtime_error(fmt::format("nvcc left no {} file in {}", extension, folder.string()));
}

const char* phase_for(Sides sides) { return sides == Sides::kBoth ? "-c" : "-cubin"; }

}  // namespace

Nvcc::Nvcc(Workspace& workspace, rewriter::SourceOptions options, ExtraFlags extra, const Cache& cache)
    : workspace_(workspace),
      options_(std::move(options)),
      extra_(std::move(extra)),
      cache_(cache),
      pinned_(options_.overlay) {
  for (std::vector<std::string>* flags : {&extra_.code_generation, &extra_.nvcc_only, &extra_.whole_files})
    *flags = confined(workspace_.folder(), *flags);
  for (std::string& define : options_.defines) define = plain_define(define);
  require_host_compiler(extra_.nvcc_only);
}

std::string Nvcc::inputs_digest() const {
  std::vector<std::string> parts = file_command(Contraction::kFused);
  parts.insert(parts.end(), {fs::current_path() / options_.file, preprocessed_ ? preprocessed_->digest() : ""});
  if (const char* host_compiler = std::getenv("NVCC_CCBIN")) parts.emplace_back(host_compiler);
  for (const auto& [path, text] : options_.overlay) parts.push_back(path.string() + digest(text));
  parts.insert(parts.end(), extra_.system_dirs.begin(), extra_.system_dirs.end());
  return digest(fmt::format("{}\n\n{}\n\n{}", fmt::join(parts, "\n"), fmt::join(options_.include_dirs, "\n"),
                            fmt::join(options_.pre_includes, "\n")));
}

FileBuild Nvcc::build_original(Sides sides) const try {
  std::vector<std::string> words = file_command(Contraction::kFused);
  // The program will be run, and may take long to make its inputs. Optimising gives warnings that the build's own
  // -Werror never meets.
  if (std::ranges::none_of(words, [](const std::string& word) { return word.starts_with("--optimize="); }))
    words.insert(words.end(), {"-O2", "-Xcompiler=-w"});
  if (options_.overlay.empty()) {
    add_headers(words, options_.include_dirs, extra_.system_dirs, options_.pre_includes);
    words.push_back(plain_file(workspace_.folder(), fs::absolute(options_.file)));
  } else {
    add_copy(words, options_, extra_.system_dirs, options_.overlay);
  }

  // Preprocessing takes a tenth of a build's time, so it is done only for a file that has been built before.
  const nlohmann::json seen{"seen", inputs_digest(), digest(read_file(options_.file))};
  const auto preprocess = [&] {
    const fs::path folder = workspace_.fresh_path("preprocess");
    fs::create_directory(folder);
    std::vector<std::string> listing = words;
    listing.insert(listing.end(), {"--keep", "--keep-dir", folder, "-M", "-o", folder / "headers"});
    run(std::move(listing));
    return Preprocessed(folder, workspace_.folder());
  };
  if (cache_.read<bool>(seen)) preprocessed_ = preprocess();
  const auto build = [&] {
    // The digest is of both sides.
    std::future<Preprocessed> both;
    if (cache_ && !preprocessed_ && sides == Sides::kDevice) both = std::async(std::launch::async, preprocess);
    const fs::path folder = workspace_.fresh_path("build");
    Products products = compile_to_run(words, phase_for(sides), folder);
    if (both.valid()) preprocessed_ = both.get();
    if (sides == Sides::kBoth) {
      products.object = read_file(folder / "output");
      if (cache_) preprocessed_.emplace(folder, workspace_.folder());
    }
    cache_.write(seen, true);
    return products;
  };
  FileBuild built = with_other_units(remember({"original", sides}, build)).described();
  has_built_host_code_ = sides == Sides::kBoth;
  return built;
} catch (const VariantFailure& failure) {
  throw rewriter::InputError(fmt::format("nvcc cannot compile {}:\n{}", options_.file.string(), failure.what()));
}

fs::path Nvcc::link(const FileBuild& build) const try {
  const fs::path folder = workspace_.fresh_path("link");
  const fs::path program = folder / "program";
  // The user's libraries may have changed.
  const Cache cache = extra_.linker.empty() && extra_.libraries.empty() ? cache_ : Cache();
  const std::string bytes = cache.remember(Cache::Work::kBuild, {"link", inputs_digest(), digest(build.object)}, [&] {
    write_file(folder / "program.o", build.object);
    const fs::path libraries = plain_folder(workspace_.folder(), private_folder().parent_path());
    std::vector<std::string> words = flags_for_nvcc(options_, extra_);
    if (!is_relocatable()) words.emplace_back("--no-device-link");
    // The library is for variants.cuh.
    words.insert(words.end(), {folder / "program.o", libraries / "libcuda-autotune-runtime.a", "-o", program});
    std::ranges::move(linker_words(workspace_.folder(), extra_), std::back_inserter(words));
    run(std::move(words));
    return read_file(program);
  });
  if (fs::exists(program)) return program;
  write_file(program, bytes);
  fs::permissions(program, fs::perms::owner_all);
  return program;
} catch (const VariantFailure& failure) {
  throw rewriter::InputError(fmt::format(
      "nvcc cannot link {} on its own. Name its libraries as for nvcc, such as -lcublas, or build the program "
      "yourself and add -- PROGRAM ARGS to capture from it.\n{}",
      options_.file.string(), failure.what()));
}

void Nvcc::pin(const std::vector<rewriter::FileChange>& files) {
  for (const rewriter::FileChange& file : files) pinned_.emplace(file.path, file.before);
}

FileBuild Nvcc::build_patched(const std::vector<fs::path>& files, const std::vector<rewriter::FileChange>& changes,
                              Contraction contraction, Sides sides) const {
  // Whether they compile does not depend on the contraction.
  std::future<void> others;
  const auto has_dependents = [](const rewriter::FileChange& change) { return !change.dependents.empty(); };
  if (contraction == Contraction::kFused && std::ranges::any_of(changes, has_dependents)) {
    others = std::async(std::launch::async, [&] {
      dependents_->check(changes, {std::bind_front(&Nvcc::texts_of, this), std::bind_front(&Nvcc::compile_unit, this)});
    });
  }
  const FileTexts texts = texts_of(files, changes);
  FileBuild built;
  try {
    built = build_texts(texts, contraction, sides);
  } catch (const VariantFailure& failure) {
    if (sides == Sides::kDevice || failure.status() != Status::kCompileError) throw;
    built = build_texts(texts, contraction, Sides::kDevice);
    if (!has_broken_host_code(files)) throw;
    built.has_unchecked_host_code = true;
  }
  if (others.valid()) others.get();
  return built;
}

FileBuild Nvcc::build_texts(const FileTexts& texts, Contraction contraction, Sides sides) const {
  const auto build = [&] {
    std::vector<std::string> words = file_command(contraction);
    add_copy(words, options_, extra_.system_dirs, texts);
    return compile_to_run(std::move(words), phase_for(sides), workspace_.fresh_path("build"));
  };
  const std::map<std::string, std::string> named(texts.begin(), texts.end());
  return with_other_units(remember({"patched", named, contraction, sides}, build)).described();
}

bool Nvcc::has_broken_host_code(const std::vector<fs::path>& files) const try {
  if (has_built_host_code_) return false;
  build_texts(texts_of(files, {}), Contraction::kFused, Sides::kBoth);
  return false;
} catch (const VariantFailure& failure) {
  return failure.status() == Status::kCompileError;
}

FileTexts Nvcc::texts_of(const std::vector<fs::path>& files, const std::vector<rewriter::FileChange>& changes) const {
  FileTexts texts;
  for (const fs::path& file : files)
    texts[fs::weakly_canonical(file)] = pinned_.contains(file) ? pinned_.at(file) : read_file(file);
  for (const rewriter::FileChange& change : changes)
    if (const auto text = texts.find(fs::weakly_canonical(change.path)); text != texts.end())
      text->second = change.after;
  return texts;
}

void Nvcc::add_copy(std::vector<std::string>& words, const rewriter::SourceOptions& source,
                    std::vector<std::string> system_dirs, const FileTexts& texts) const {
  const SourceMirror mirror(workspace_.fresh_path("mirror"));
  std::set<fs::path> own{fs::absolute(source.file)};
  for (const auto& [path, text] : texts) {
    write_file(mirror.place_of(path), text);
    // A package's folders hold thousands of headers, which name each other from its include folder.
    if (!rewriter::is_of_other_package(path, source.file)) own.insert(path);
  }

  std::vector<std::string> searched;
  for (const std::string& folder : source.include_dirs) {
    searched.insert(searched.end(), {mirror.place_of(folder), folder});
    fs::create_directories(mirror.place_of(folder));  // or -Wmissing-include-dirs would warn
    if (std::ranges::count(system_dirs, folder) > 0) system_dirs.push_back(mirror.place_of(folder));
  }
  std::vector<std::string> pre_includes = source.pre_includes;
  for (std::string& header : pre_includes) {
    if (fs::path(header).is_absolute() && fs::exists(mirror.place_of(header))) header = mirror.place_of(header);
  }
  add_headers(words, searched, system_dirs, pre_includes);
  words.push_back(plain_file(workspace_.folder(), mirror.place_of(source.file)));

  // Headers that only the host pass includes were not copied. Those near a copied one get links, and the rest are
  // looked for last, where they can hide no header of the toolkit.
  mirror.link_missing_entries(folders_reached_from(own));
  std::set<fs::path> folders;
  for (const fs::path& file : own) folders.insert(file.parent_path());
  for (const fs::path& folder : folders)
    words.push_back("-Xcompiler=-idirafter" + link_to_folder(workspace_.folder(), folder).filename().string());
}

std::vector<std::string> Nvcc::command_for(const rewriter::ProjectUnit& unit, const FileTexts& texts) const try {
  rewriter::SourceOptions source = unit.source;
  for (std::string& define : source.defines) define = plain_define(define);
  std::vector<std::string> words =
      flags_for_nvcc(source, {.nvcc_only = confined(workspace_.folder(), unit.nvcc_flags)});
  const bool is_cuda = unit.language == rewriter::Language::kCuda;
  words.insert(words.end(), {"-x", is_cuda ? "cu" : unit.language == rewriter::Language::kC ? "c" : "c++"});
  if (texts.empty()) {
    add_headers(words, source.include_dirs, unit.system_dirs, source.pre_includes);
    words.push_back(plain_file(workspace_.folder(), source.file));
  } else {
    add_copy(words, source, unit.system_dirs, texts);
  }
  return words;
} catch (const rewriter::InputError& error) {
  throw VariantFailure(Status::kCompileError, error.what());
}

std::vector<CompiledKernel> Nvcc::compile_unit(const rewriter::ProjectUnit& unit, const FileTexts& texts,
                                               const std::string& key) const {
  const auto build = [&] {
    std::vector<std::string> words = command_for(unit, texts);
    const bool is_cuda = unit.language == rewriter::Language::kCuda;
    const fs::path folder = workspace_.fresh_path("unit");
    if (is_cuda) {
      Products products = compile(std::move(words), "-c", folder);
      return Products{.log = std::move(products.log), .ptx = std::move(products.ptx)};
    }
    words.insert(words.end(), {"-c", "-o", folder.string() + ".o"});
    return Products{.log = run(std::move(words))};
  };
  return remember({"unit", key}, build).described().kernels;
}

runtime::Compilation Nvcc::compile_slice(const std::string& source, const std::string& kernel, Contraction contraction,
                                         Seconds limit) const {
  Products products = compile_device_code(source, kernel, contraction, limit);
  return {std::move(products.cubin), parse_ptxas_log(products.log).front().mangled, products.log};
}

FileBuild Nvcc::build_slice(const rewriter::DeviceCode& code, Contraction contraction) const {
  return compile_device_code(code.source, code.kernel, contraction, kLimit).described();
}

Nvcc::Products Nvcc::compile_device_code(const std::string& source, const std::string& kernel, Contraction contraction,
                                         Seconds limit) const {
  const auto build = [&] {
    // Taking the kernel's address instantiates it. The names are fixed, because they end up in the cubin.
    const fs::path folder = workspace_.fresh_path("slice");
    write_file(folder / "kernel.cu",
               fmt::format("{}\nvoid* cuda_autotune_entry() {{ return (void*){}; }}\n", source, kernel));
    std::vector<std::string> words = command(contraction);
    words.push_back(folder / "kernel.cu");
    Products products = compile_to_run(std::move(words), "-cubin", folder, limit);
    if (parse_ptxas_log(products.log).size() != 1) {
      throw VariantFailure(Status::kCompileError, "the device code holds no single kernel");
    }
    return products;
  };
  Products products = with_other_units(
      cache_.remember(Cache::Work::kBuild, {"slice", inputs_digest(), source, kernel, contraction}, build));
  if (!products.link_error.empty()) throw VariantFailure(Status::kCompileError, products.link_error);
  return products;
}

// For builds that read the user's headers. One of those may be edited during the run, and what is built from the new
// text must not be stored under the old one's digest.
Nvcc::Products Nvcc::remember(const nlohmann::json& key, const std::function<Products()>& make) const {
  const auto is_known = [&] {
    return preprocessed_ && !preprocessed_->digest().empty() && !preprocessed_->changed_since(started_);
  };
  std::optional<Products> products = is_known() ? cache_.read<Products>({key, inputs_digest()}) : std::nullopt;
  cache_.count(Cache::Work::kBuild, {key, inputs_digest()});
  if (products) return *std::move(products);
  products = make();
  if (is_known()) cache_.write({key, inputs_digest()}, *products);
  return *std::move(products);
}

std::vector<std::string> Nvcc::command(Contraction contraction) const {
  std::vector<std::string> words = with_contraction(flags_for_nvcc(options_, extra_), contraction);
  words.insert(words.end(), {"-x", "cu"});
  return words;
}

std::vector<std::string> Nvcc::file_command(Contraction contraction) const {
  std::vector<std::string> words = command(contraction);
  words.insert(words.end(), extra_.whole_files.begin(), extra_.whole_files.end());
  return words;
}

void Nvcc::add_headers(std::vector<std::string>& words, const std::vector<std::string>& folders,
                       const std::vector<std::string>& system_dirs,
                       const std::vector<std::string>& pre_includes) const {
  for (const std::string& folder : folders) {
    const bool is_system = std::ranges::count(system_dirs, folder) > 0;
    words.push_back((is_system ? "-isystem=" : "-I") + plain_folder(workspace_.folder(), fs::current_path() / folder));
  }
  for (const std::string& header : pre_includes)
    words.insert(words.end(), {"-include", plain_file(workspace_.folder(), header)});
}

Nvcc::Products Nvcc::compile(std::vector<std::string> words, const char* phase, const fs::path& folder,
                             Seconds limit) const {
  fs::create_directory(folder);
  const bool gives_cubin = std::string_view(phase) == "-cubin";
  words.insert(words.end(), {"--keep", "--keep-dir", folder, phase, "-o", folder / "output"});
  const std::string log = run(std::move(words), limit);
  return {.cubin = gives_cubin ? read_file(folder / "output") : read_kept(folder, ".cubin"),
          .log = log,
          .ptx = read_kept(folder, ".ptx")};
}

// In the scratch folder, so that what any flag has nvcc write by a relative name lands there. The flags of the
// environment are among the words already, less those that would write elsewhere.
std::string Nvcc::run(std::vector<std::string> words, Seconds limit) const {
  const runtime::Toolkit toolkit{fs::absolute(options_.cuda_root)};
  words.insert(words.begin(), {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", workspace_.folder(), toolkit.nvcc()});
  std::map<std::string, std::string> environment = absolute_search_paths(toolkit.path_for_nvcc());
  environment.insert({{"NVCC_PREPEND_FLAGS", ""}, {"NVCC_APPEND_FLAGS", ""}});
  const Finished finished = workspace_.run({.words = std::move(words), .environment = environment}, limit);
  if (!finished.exit) throw VariantFailure(Status::kTimeout, fmt::format("nvcc took over {:.3g} s", limit.count()));
  if (finished.succeeded()) return finished.output;
  workspace_.require_room(finished.output);
  // nvcc reports the death of one of its own programs in words, or by the status that their shell gave.
  constexpr int kFirstSignalStatus = 129;
  constexpr int kLastSignalStatus = 128 + 31;
  const int code = finished.exit->code;
  if (finished.exit->signal != 0 || (code >= kFirstSignalStatus && code <= kLastSignalStatus) ||
      finished.output.find("died due to signal") != std::string::npos) {
    throw VariantFailure(Status::kFault, "nvcc " + finished.exit->describe() + "\n" + diagnostics_in(finished.output));
  }
  throw compile_failure(finished.output);
}

}  // namespace autotune::tuner
