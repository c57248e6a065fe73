#include "tuner/source/host_flags.h"

#include <map>
#include <optional>
#include <regex>

#include "tuner/source/nvcc_options.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Their value is the next word, or the rest of this one.
const std::regex& flags_with_values() {
  static const std::regex flags(
      "(-[IDUB]|-isystem|-iquote|-idirafter|-include(?!-)|-imacros|-isysroot|--sysroot|--gcc-toolchain|--param|-std(?=="
      ")|"
      "-M[FTQ]|-Xlinker|-Xassembler|-Xclang|-[oxL](?![a-z]))=?(.*)");
  return flags;
}

std::optional<FlagUse> use_of(const std::string& flag) {
  static const std::vector<std::pair<std::regex, FlagUse>> rules{
      // What writes files, or has the program write some, and what is for a debugger or the linker.
      {std::regex("-([cSEpv]|M[A-Z]*|g([0-3]|gdb.*|dwarf.*|split-dwarf|z.*|line-tables-only)?|pg|pipe|shared|rdynamic|"
                  "static(-lib.*)?|l[A-Za-z0-9_+:.]+|x(c|c\\+\\+|cuda)|o.*\\.o|W[la],.*|save-temps.*|-coverage)|"
                  "-f(no-)?(profile-.*|test-coverage|dump-.*|sanitize.*|[a-z]+-prefix-map=.*|diagnostics-.*|"
                  "color-diagnostics|stack-usage|opt-info.*|callgraph-info.*|lto.*|fat-lto-objects|use-ld=.*|"
                  "time-(report|trace).*|random-seed=.*|modules-ts|module-mapper=.*|deps-.*)"),
       FlagUse::kNobody},
      {std::regex("-Wp,.*"), FlagUse::kOwnRule},
      {std::regex("-(W.*|w|pedantic.*|O([0-3sgz]|fast)?)"), FlagUse::kWholeFiles},
      {std::regex(
           "-(pthread|m(arch|tune|cpu)=.*|m(no-)?(s?sse|avx|fma|f16c|bmi|popcnt|lzcnt|aes)[0-9a-z.]*)|"
           "-f(no-)?(PIC|pic|PIE|pie|visibility.*|openmp(-simd)?|exceptions|rtti|strict-aliasing|plt|common|"
           "omit-frame-pointer|stack-protector.*|stack-clash-protection|cf-protection.*|(function|data)-sections|"
           "tree-vectorize|unroll-loops|fast-math|math-errno|permissive|semantic-interposition|message-length=.*)"),
       FlagUse::kNvcc},
      {std::regex("-f(no-)?((un)?signed-char|short-(enums|wchar)|pack-struct.*)"), FlagUse::kNvccsCode},
  };
  for (const auto& [pattern, use] : rules)
    if (std::regex_match(flag, pattern)) return use;
  return std::nullopt;
}

// What gives Clang the macros and the types that the flag gives nvcc. Empty if it changes neither.
std::string for_parser(const std::string& flag) {
  static const std::map<std::string, std::string> kMacros{
      {"-fopenmp", "-D_OPENMP=201511"}, {"-pthread", "-D_REENTRANT"}, {"-ffast-math", "-D__FAST_MATH__"}};
  static const std::regex kSame(
      "-f(no-)?(exceptions|rtti|(un)?signed-char|short-(enums|wchar)|pack-struct.*)|"
      "-march=.*|-m(no-)?(s?sse[0-9.]*|avx2?|avx512(f|vl|bw|dq|cd)|fma|f16c|bmi2?|popcnt|lzcnt|aes)");
  return kMacros.contains(flag) ? kMacros.at(flag) : std::regex_match(flag, kSame) ? flag : "";
}

class HostFlags {
 public:
  HostFlags(const fs::path& folder, BuildFlags& flags, rewriter::ProjectUnit& unit)
      : folder_(folder), flags_(flags), unit_(unit) {}

  void read(const Words& words) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (std::smatch parts; std::regex_match(words[at], parts, flags_with_values())) {
        read(parts[1], parts[2].length() > 0 || at + 1 == words.size() ? parts[2] : words[++at]);
      } else if (words[at].starts_with('-')) {
        read_plain(words[at]);
      }
    }
  }

 private:
  void read(const std::string& name, const std::string& value) {
    if (name == "-D") {
      flags_.define(value);
    } else if (name == "-U") {
      flags_.undefine(value);
    } else if (name == "-I" || name == "-iquote" || name == "-isystem" || name == "-idirafter") {
      flags_.add_folder(folder_ / value, name == "-isystem" || name == "-idirafter");
    } else if (name == "-include" || name == "-imacros") {
      flags_.add_header(folder_, value);
    } else if (name == "-std") {
      flags_.set_standard(value);
    } else if (name == "--param") {
      flags_.extra.nvcc_only.push_back("-Xcompiler=--param=" + value);
    } else if (name == "-B" || name == "-isysroot" || name == "--sysroot" || name == "--gcc-toolchain") {
      flags_.extra.nvcc_only.push_back("-Xcompiler=" + name + (name.starts_with("--") ? "=" : "") +
                                       (folder_ / value).string());
    }
  }

  void read_plain(const std::string& flag) {
    const std::optional<FlagUse> use = use_of(flag);
    if (use == FlagUse::kOwnRule) {
      const Words items = split_list(flag);
      return read({items.begin() + 1, items.end()});
    }
    // It may write to a path, and nvcc would split it at a comma.
    if (use != FlagUse::kNobody && flag.find_first_of("/,") != std::string::npos)
      return flags_.ignored.push_back("-Xcompiler " + flag);
    unit_.is_position_independent |= flag == "-fPIC" || flag == "-fpic";
    unit_.hides_kernels_only &= flag != "-fvisibility=hidden";
    flags_.pass_on("-Xcompiler=" + flag, use.value_or(FlagUse::kNvccsCode));
    if (const std::string word = for_parser(flag); !word.empty()) flags_.source.parser_flags.push_back(word);
  }

  const fs::path& folder_;
  BuildFlags& flags_;
  rewriter::ProjectUnit& unit_;
};

}  // namespace

std::size_t host_flag_words(const std::string& word) {
  if (std::smatch parts; std::regex_match(word, parts, flags_with_values())) return parts[2].length() > 0 ? 1 : 2;
  return use_of(word) ? 1 : 0;
}

void read_host_flags(const Words& words, const fs::path& folder, BuildFlags& flags, rewriter::ProjectUnit& unit) {
  HostFlags(folder, flags, unit).read(words);
}

}  // namespace autotune::tuner
