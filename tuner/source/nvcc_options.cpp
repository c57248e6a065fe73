#include "tuner/source/nvcc_options.h"

#include <algorithm>
#include <iomanip>
#include <regex>
#include <sstream>

#include "rewriter/diagnostics.h"
#include "tuner/source/build_flags.h"
#include "tuner/source/host_flags.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using Words = std::vector<std::string>;

struct Known {
  std::string name;
  std::string short_name;
  bool takes_value;
  FlagUse use;
};

// Each is `long/short`, or one name for both, with `=` after it if it takes a value.
const std::vector<Known>& known_options() {
  static const std::vector<Known> options = [] {
    std::vector<Known> all;
    const auto add = [&](FlagUse use, const std::string& list) {
      for (std::string names : split_words(list)) {
        const bool takes_value = names.ends_with('=');
        if (takes_value) names.pop_back();
        const std::size_t slash = names.find('/');
        all.push_back({"--" + names.substr(0, slash), "-" + names.substr(slash + 1), takes_value, use});
      }
    };
    add(FlagUse::kNobody,
        // Phases.
        "cuda cubin fatbin ptx optix-ir ltoir preprocess/E compile/c device-link/dlink link lib run x= dryrun "
        "fdevice-syntax-only clean-targets/clean "
        // Outputs.
        "output-file/o= output-directory/odir= objdir-as-tempdir/objtemp keep keep-dir= save-temps time= "
        "fdevice-time-trace= generate-dependencies/M generate-nonsystem-dependencies/MM "
        "generate-dependencies-with-compile/MD generate-nonsystem-dependencies-with-compile/MMD dependency-output/MF= "
        "generate-dependency-targets/MP dependency-target-name/MT= verbose/v resource-usage/res-usage "
        "optimization-info/opt-info= profile/pg debug/g generate-line-info/lineinfo source-in-ptx/src-in-ptx "
        "no-compress compress-mode= fatbin-options/Xfatbin= frandom-seed= gen-opt-lto "
        // Linking.
        "shared no-device-link/nodlink relocatable-link/r archive-options/Xarchive= archiver-binary/arbin= "
        "host-linker-script/hls= augment-host-linker-script/aug-hls run-args= "
        // How nvcc itself runs.
        "threads/t= jobserver machine/m= m64 forward-unknown-to-host-compiler forward-unknown-to-host-linker "
        "forward-unknown-opts ftemplate-backtrace-limit= display-error-number/err-no "
        "no-display-error-number/no-err-no brief-diagnostics/brief-diag=");
    add(FlagUse::kLinker,
        "library/l= library-path/L= cudart= cudadevrt= linker-options/Xlinker= nvlink-options/Xnvlink=");
    add(FlagUse::kWholeFiles,
        "optimize/O= Werror= Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this "
        "Wno-deprecated-declarations Wno-deprecated-gpu-targets diag-error= entries/e=");
    add(FlagUse::kNvcc,
        "disable-warnings/w diag-suppress= diag-warn= allow-unsupported-compiler ftemplate-depth= no-exceptions/noeh "
        "expt-relaxed-constexpr extended-lambda expt-extended-lambda default-stream= static-global-template-stub= "
        "device-entity-has-hidden-visibility= no-host-device-initializer-list/nohdinitlist "
        "no-host-device-move-forward/nohdmoveforward");
    // NVRTC takes --restrict, and makes the same code with it.
    add(FlagUse::kNvccsCode, "restrict device-debug/G extensible-whole-program/ewp Ofast-compile/Ofc=");
    add(FlagUse::kCompilers, "ftz= prec-div= prec-sqrt= fmad= maxrregcount= extra-device-vectorization");
    add(FlagUse::kOwnRule,
        "include-path/I= system-include/isystem= define-macro/D= undefine-macro/U= pre-include/include= std= "
        "use_fast_math options-file/optf= compiler-options/Xcompiler= ptxas-options/Xptxas= cudafe-options/Xcudafe= "
        "compiler-bindir/ccbin= libdevice-directory/ldir= gpu-architecture/arch= gpu-code/code= generate-code/gencode= "
        "relocatable-device-code/rdc= device-c/dc device-w/dw dlink-time-opt/dlto lto");
    return all;
  }();
  return options;
}

// Null if the word is none of `-name`, and `-name=value`.
const Known* option_named_in(const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  const auto known = std::ranges::find_if(
      known_options(), [&](const Known& each) { return name == each.name || name == each.short_name; });
  return known == known_options().end() ? nullptr : &*known;
}

// `-Ifolder`. Other letters are left out, since a flag that is not known may start with them.
const std::regex& joined_flag() {
  static const std::regex flag("(-[IDUL]|-l(?=[^=/]+$))(.+)|(-[Ot])([0-9]+)");
  return flag;
}

bool is_input(const std::string& word) {
  static const std::regex kInput(R"(.*\.(cuh?|c|cc|cpp|cxx|C|ii?|o|obj|a|so|ptx|cubin))");
  return std::regex_match(word, kInput);
}

class Parser {
 public:
  Parser(Words words, const fs::path& folder, std::vector<NvccOption>& options, int depth = 0)
      : words_(std::move(words)), folder_(folder), options_(options), depth_(depth) {}

  void parse() && {
    for (; at_ < words_.size(); ++at_) {
      if (words_[at_].starts_with('-') && !parse_known() && !parse_joined()) parse_unknown();
    }
  }

 private:
  bool has_next() const { return at_ + 1 < words_.size(); }

  // `-name`, `-name value` or `-name=value`.
  bool parse_known() {
    const std::string& word = words_[at_];
    const std::string name = word.substr(0, word.find('='));
    const Known* known = option_named_in(word);
    if (known == nullptr) return false;
    std::optional<std::string> value;
    if (known->takes_value && name != word) {
      value = word.substr(name.size() + 1);
    } else if (known->takes_value) {
      if (!has_next()) throw InputError("nvcc's flag " + word + " has no value");
      value = words_[++at_];
    }
    add(*known, value);
    return true;
  }

  bool parse_joined() {
    std::smatch parts;
    if (!std::regex_match(words_[at_], parts, joined_flag())) return false;
    const int first = parts[1].matched ? 1 : 3;
    add(*std::ranges::find(known_options(), parts.str(first), &Known::short_name), parts.str(first + 1));
    return true;
  }

  void parse_unknown() {
    const std::string word = words_[at_];
    if (const std::size_t count = host_flag_words(word); count > 0) {
      for (const std::size_t end = std::min(at_ + count, words_.size()); at_ < end; ++at_) {
        std::ostringstream quoted;
        quoted << std::quoted(words_[at_]);
        options_.push_back({"--compiler-options", quoted.str(), FlagUse::kOwnRule});
      }
      --at_;
    } else if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      options_.push_back({word.substr(0, equals), word.substr(equals + 1)});
    } else if (has_next() &&
               (word.starts_with("-X") || !(words_[at_ + 1].starts_with('-') || is_input(words_[at_ + 1])))) {
      options_.push_back({word, words_[++at_]});
    } else {
      options_.push_back({word});
    }
  }

  void add(const Known& known, const std::optional<std::string>& value) {
    if (known.name != "--options-file") return options_.push_back({known.name, value, known.use});
    constexpr int kMostDepth = 16;
    for (const std::string& item : split_list(*value)) {
      const fs::path file = folder_ / item;
      if (!fs::is_regular_file(file)) throw InputError("the build's options file " + file.string() + " is not there");
      if (depth_ == kMostDepth) throw InputError("the build's options file " + file.string() + " includes itself");
      Parser(split_words(read_file(file)), folder_, options_, depth_ + 1).parse();
    }
  }

  Words words_;
  const fs::path& folder_;
  std::vector<NvccOption>& options_;
  int depth_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<NvccOption> parse_nvcc_words(const Words& words, const fs::path& folder) {
  std::vector<NvccOption> options;
  Parser(words, folder, options).parse();
  return options;
}

Words with_options_files_read(const Words& words, const fs::path& folder) {
  Words all;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Known* known = option_named_in(words[at]);
    const std::size_t equals = words[at].find('=');
    const std::size_t last = equals == std::string::npos ? at + 1 : at;
    const bool names_file = known != nullptr && known->name == "--options-file" && last < words.size();
    const fs::path file = names_file ? folder / words[last].substr(equals + 1) : fs::path();
    if (!fs::is_regular_file(file)) {
      all.push_back(words[at]);
      continue;
    }
    std::ranges::move(split_words(read_file(file)), std::back_inserter(all));
    at = last;
  }
  return all;
}

std::size_t nvcc_flag_words(const std::string& word) {
  const Known* known = option_named_in(word);
  if (known == nullptr) return std::regex_match(word, joined_flag()) ? 1 : 0;
  return known->takes_value && word.find('=') == std::string::npos ? 2 : 1;
}

Words split_list(const std::string& list) {
  Words items(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',' && !is_quoted) {
      items.emplace_back();
      continue;
    }
    is_quoted ^= list[at] == '"';
    items.back() += list[at];
    if (list[at] == '\\' && at + 1 < list.size()) items.back() += list[++at];
  }
  std::erase(items, "");
  return items;
}

}  // namespace autotune::tuner
