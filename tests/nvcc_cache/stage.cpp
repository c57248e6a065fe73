// Stands in for cudafe++, cicc or cc1plus under nvcc, with the real program's path as its own name. It writes the files
// that the real one would, from the build cache if that has them.
//
// The key is the program, its arguments and its preprocessed input, so nvcc and the preprocessor always run. Only a
// silent success with known options is stored.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <csignal>
#include <iostream>
#include <regex>

#include "tests/support/build_cache.h"
#include "tests/support/files.h"
#include "tests/support/process.h"

namespace autotune::testing {
namespace {

// With these a stage reads only its input, and writes only the files that its arguments name.
bool has_known_options(const Texts& words) {
  static const std::regex known(
      "[^-@].*|-o|-m64|"
      // cudafe++ and cicc
      R"(--(c\+\+\d+|m64|static-host-stub|device-(c|hidden-visibility)|gnu_version=\d+|display_error_number)|)"
      R"(--(orig_src_(file|path)_name|(gen_c|gen_device|stub|include|module_id)_file_name|gen_module_id_file)|)"
      R"(--(allow_managed|parse_templates|no-version-ident|promote_warnings|extended-lambda|relaxed_constexpr)|)"
      R"(--gen_div_approx_ftz|-(arch|tused|fast-math|(ftz|prec_div|prec_sqrt|fmad)=\d)|)"
      // cc1plus
      R"(-([DUIOW].*|w|quiet|isystem|isysroot|iprefix|imultiarch|dump(dir|base|base-ext)|std=.*)|)"
      R"(-(mtune=generic|march=x86-64|fasynchronous-unwind-tables|fPI[CE]))");
  return std::ranges::all_of(words, [](const std::string& word) { return std::regex_match(word, known); });
}

// The parts of a stage's paths that differ from run to run. The cache holds numbered blanks in their place.
class PassingNames {
 public:
  explicit PassingNames(const Texts& words) {
    // Of TempFolder, mktemp, the tool's workspace and a folder in that, nvcc, and gcc.
    static const std::regex passing(
        R"(autotune-test-\w{6}|tmp\.\w{10}|run-\w{6}/([a-z]+-\d+/)?|tmpxft_[0-9a-f]{8}|\bcc\w{6}\.s$)");
    for (std::size_t at = 1; at < words.size(); ++at) {
      for (std::sregex_iterator name(words[at].begin(), words[at].end(), passing), end; name != end; ++name) {
        // A folder in the workspace must be blanked before the workspace is.
        if (std::ranges::count(names_, name->str()) == 0)
          names_.insert((*name)[1].matched ? names_.begin() : names_.end(), name->str());
      }
      // The module's id, which is in the names of internal symbols, starts with a checksum of this path.
      if (words[at - 1] == "--orig_src_path_name")
        names_.push_back("_" + llvm::utohexstr(llvm::crc32(llvm::arrayRefFromStringRef(words[at])), true, 8) + "_");
    }
  }

  std::string blanked(std::string text) const {
    for (std::size_t index = 0; index < names_.size(); ++index) boost::replace_all(text, names_[index], blank(index));
    return text;
  }

  std::string filled(std::string text) const {
    for (std::size_t index = 0; index < names_.size(); ++index) boost::replace_all(text, blank(index), names_[index]);
    return text;
  }

  // A name in the code itself, as from __FILE__, may change what the code means, and stays.
  std::string blanked_in_line_markers(llvm::StringRef source) const {
    std::string result;
    for (const llvm::StringRef line : llvm::split(source, '\n'))
      (result += line.starts_with("# ") ? blanked(line.str()) : line.str()) += '\n';
    return result;
  }

 private:
  static std::string blank(std::size_t index) { return '\0' + std::to_string(index) + '\0'; }

  Texts names_;
};

Texts outputs_of(const Texts& words) {
  Texts options{"-o", "--gen_c_file_name", "--gen_device_file_name"};
  if (words[0].ends_with("/cicc")) options.emplace_back("--stub_file_name");
  if (std::ranges::count(words, "--gen_module_id_file") > 0) options.emplace_back("--module_id_file_name");
  Texts outputs;
  for (std::size_t at = 1; at < words.size(); ++at)
    if (std::ranges::count(options, words[at - 1]) > 0) outputs.push_back(words[at]);
  return outputs;
}

std::string key_of(const Texts& words, const Texts& outputs, const PassingNames& names) {
  Texts parts{stamp_of(words[0]), digest_of_file("/proc/self/exe")};
  for (const std::string& word : words) {
    parts.push_back(names.blanked(word));
    if (word.ends_with(".ii")) parts.push_back(names.blanked_in_line_markers(read_file(word)));
    if (word.ends_with(".module_id") && std::ranges::count(outputs, word) == 0)
      parts.push_back(names.blanked(read_file(word)));
  }
  if (words[0].ends_with("/cc1plus")) {
    Texts preprocess = words;
    std::ranges::replace(preprocess, outputs.at(0), std::string("-"));
    preprocess.emplace_back("-E");
    const ProcessResult source = run_program(preprocess);
    if (source.status != 0) throw std::runtime_error(source.errors);
    parts.insert(parts.end(), {names.blanked_in_line_markers(source.output), source.errors});
  }
  for (char** setting = environ; *setting != nullptr; ++setting)
    if (llvm::StringRef(*setting).split('=').first.contains("NVVM")) parts.emplace_back(*setting);
  return digest_of(parts);
}

// A file without an external definition has the process's id in its module's.
bool is_repeatable(const std::string& output) {
  return !output.ends_with(".module_id") || !std::regex_search(read_file(output), std::regex(R"(_[0-9a-f]{8}_\d+$)"));
}

int run_stage(const Texts& words) {
  const PassingNames names(words);
  const Texts outputs = outputs_of(words);
  const std::string key = key_of(words, outputs, names);
  if (const std::optional<Texts> products = find_build(key)) {
    for (std::size_t at = 0; at < outputs.size(); ++at) write_file(outputs[at], names.filled(products->at(at)));
    return 0;
  }

  const ProcessResult result = run_program(words);
  if (result.status == 0 && result.output.empty() && result.errors.empty() &&
      std::ranges::all_of(outputs, is_repeatable)) {
    Texts products;
    for (const std::string& output : outputs) products.push_back(names.blanked(read_file(output)));
    store_build(key, products);
  }
  std::cout << result.output << std::flush;
  std::cerr << result.errors;
  if (result.status > 128) raise(result.status - 128);
  return result.status;
}

}  // namespace
}  // namespace autotune::testing

int main(int argc, char** argv) {
  try {
    const autotune::testing::Texts words(argv, argv + argc);
    if (autotune::testing::has_known_options(words)) return autotune::testing::run_stage(words);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the real program says what is wrong
  }
  execv(argv[0], argv);
  return 127;
}
