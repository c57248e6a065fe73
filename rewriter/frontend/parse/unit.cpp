#include "rewriter/frontend/parse/unit.h"

#include <clang/Basic/DiagnosticLex.h>

#include <algorithm>
#include <filesystem>

#include "rewriter/chosen_code.h"
#include "rewriter/frontend/parse/attributes.h"
#include "rewriter/frontend/parse/dialect.h"
#include "rewriter/frontend/parse/macro_log.h"
#include "rewriter/frontend/parse/overlay.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kPreludeName = "/cuda-autotune/prelude.h";

// Deep enough that a header named with `../` still lies in the made-up folder.
constexpr const char* kStandInRoot = "/cuda-autotune/missing/";
constexpr const char* kStandInFolder = "/cuda-autotune/missing/-/-/-/-";
constexpr const char* kInstanceName = "cuda_autotune_instance";

// What nvcc declares and Clang's CUDA headers do not. Templates lose to any real declaration.
constexpr const char* kPrelude = R"(#pragma GCC system_header
template <class T> __device__ T __ldca(const T*);
template <class T> __device__ T __ldcg(const T*);
template <class T> __device__ T __ldcs(const T*);
template <class T> __device__ T __ldcv(const T*);
template <class T> __device__ T __ldlu(const T*);
template <class T, class V> __device__ void __stcg(T*, V);
template <class T, class V> __device__ void __stcs(T*, V);
template <class T, class V> __device__ void __stwb(T*, V);
template <class T, class V> __device__ void __stwt(T*, V);
template <class = void> __device__ float __tanhf(float);
#undef __managed__
#define __managed__ __attribute__((device))
template <class A, class B> __attribute__((host)) auto min(A a, B b) -> decltype(a + b) { return a < b ? a : b; }
template <class A, class B> __attribute__((host)) auto max(A a, B b) -> decltype(a + b) { return a < b ? b : a; }
)";

std::vector<std::string> clang_arguments(const SourceOptions& options) {
  std::vector<std::string> arguments{
      "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=" + code_that_runs(options).source, "-nocudalib",
      // Without a version Clang assumes the launch API of CUDA 9.0, and every <<<>>> is an error.
      "-Xclang", "-target-sdk-version=12.9", "--cuda-path=" + options.cuda_root.string(), "-isystem",
      (options.cuda_root / "include/cccl").string(),
      // Before /usr/include and /usr/local/include, which may hold another toolkit's headers.
      "-isystem", (options.cuda_root / "include").string(), "-resource-dir", options.clang_resources.string(),
      "-std=" + options.standard,
      // Later versions mangle templates in ways that nvcc does not.
      "-fclang-abi-compat=17", "-fparse-all-comments", "-w", "-Wno-c++11-narrowing", "-Wno-register", "-ferror-limit=0",
      "-Xclang", "-detailed-preprocessing-record",  // for the text that an #if skips
      "-D_CG_CLUSTER_INTRINSICS_AVAILABLE",         // or cooperative groups have clusters only for nvcc
      "-idirafter", kStandInFolder, "-include", kPreludeName};
  // A conda environment's toolkit compiles with that environment's GCC, which may be the only one on the machine.
  const std::string prefix = std::filesystem::weakly_canonical(options.cuda_root / "include/../../..");
  if (const std::string sysroot = prefix + "/x86_64-conda-linux-gnu/sysroot"; std::filesystem::exists(sysroot))
    arguments.insert(arguments.end(),
                     {"--target=x86_64-conda-linux-gnu", "--gcc-toolchain=" + prefix, "--sysroot=" + sysroot});
  arguments.insert(arguments.end(), options.parser_flags.begin(), options.parser_flags.end());
  for (const std::string& folder : options.include_dirs) arguments.push_back("-I" + folder);
  for (const std::string& define : options.defines) arguments.push_back("-D" + define);
  for (const std::string& header : options.pre_includes) arguments.insert(arguments.end(), {"-include", header});
  return arguments;
}

void collect_declarations(const clang::DeclContext& scope, const Unit& unit, std::vector<const clang::Decl*>& all) {
  for (const clang::Decl* each : scope.decls()) {
    if (each->isImplicit() || !unit.is_users(each->getLocation())) continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(each)) {
      collect_declarations(*llvm::cast<clang::DeclContext>(each), unit, all);
    } else {
      all.push_back(each);
    }
  }
}

}  // namespace

std::string name_for_messages(const std::filesystem::path& path) {
  const std::filesystem::path relative = std::filesystem::proximate(path);
  return *relative.begin() == ".." ? path.string() : relative.string();
}

class Unit::ErrorLog : public clang::DiagnosticConsumer {
 public:
  struct Error {
    clang::SourceLocation location;
    std::string message;
    bool fatal;
  };

  ErrorLog(AttributeLog& attributes, MacroLog& macros) : attributes_(attributes), macros_(macros) {}

  // Of all that builds an ASTUnit, only this is shown the preprocessor before it runs.
  void BeginSourceFile(const clang::LangOptions& /*language*/, const clang::Preprocessor* preprocessor) override {
    if (!preprocessor) return;
    attributes_ = {};
    macros_ = {};
    const_cast<clang::Preprocessor*>(preprocessor)->setTokenWatcher([this, preprocessor](const clang::Token& token) {
      attributes_.read(token);
      macros_.read(preprocessor->getSourceManager(), token);
    });
  }

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) return;
    if (diagnostic.getID() == clang::diag::err_pp_file_not_found &&
        std::ranges::count(missing_headers, diagnostic.getArgStdStr(0)) == 0)
      missing_headers.push_back(diagnostic.getArgStdStr(0));
    llvm::SmallString<128> words;
    diagnostic.FormatDiagnostic(words);
    std::string message = "error: " + words.str().str();
    if (diagnostic.getLocation().isValid()) {
      const clang::PresumedLoc where = diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
      message = fmt::format("{}:{}:{}: {}", name_for_messages(where.getFilename()), where.getLine(), where.getColumn(),
                            message);
    }
    errors.push_back({diagnostic.getLocation(), message, level == clang::DiagnosticsEngine::Fatal});
  }

  void reject(const std::function<bool(const Error&)>& counts) const {
    constexpr int kMostShown = 10;
    std::string report;
    int shown = 0;
    for (const Error& error : errors)
      if (counts(error) && shown++ < kMostShown) report += "\n" + error.message;
    if (shown > 0 && !missing_headers.empty())
      report += fmt::format("\nThese headers were not found, and -I may name their folders: {}",
                            fmt::join(missing_headers, ", "));
    if (shown > 0) throw InputError("the source does not compile:" + report);
  }

  std::vector<Error> errors;
  std::vector<std::string> missing_headers;

 private:
  AttributeLog& attributes_;
  MacroLog& macros_;
};

Unit::Unit(const SourceOptions& options, std::deque<SourceFile>& files, const std::string& instance)
    : toolkit_folders_{std::filesystem::weakly_canonical(options.cuda_root),
                       std::filesystem::weakly_canonical(options.clang_resources), kPreludeName},
      made_up_files_{{kPreludeName, kPrelude + dialect_macros()}},
      attributes_(std::make_unique<AttributeLog>()),
      macros_(std::make_unique<MacroLog>()),
      errors_(std::make_unique<ErrorLog>(*attributes_, *macros_)) {
  const std::string path = std::filesystem::absolute(options.file).string();
  const auto disk = overlaid_disk(options.overlay);
  const auto bytes = disk->getBufferForFile(path);
  if (!bytes) throw InputError(fmt::format("cannot read {}: {}", options.file.string(), bytes.getError().message()));

  std::string code = (*bytes)->getBuffer().str();
  if (!instance.empty()) code += fmt::format("\n\nauto* {} = &{};\n", kInstanceName, instance);

  const auto parse = [&] {
    errors_->errors.clear();
    ast_ = clang::tooling::buildASTFromCodeWithArgs(
        code, clang_arguments(options), path, "cuda-autotune", std::make_shared<clang::PCHContainerOperations>(),
        clang::tooling::getClangStripDependencyFileAdjuster(), made_up_files_, errors_.get(), disk);
  };

  // Clang's own prelude includes this, and a toolkit may come without cuRAND.
  made_up_files_.emplace_back(std::filesystem::path(kStandInFolder) / "curand_mtgp32_kernel.h", "");

  // A header that only the host code needs may be missing. Clang stops at each, and gets an empty one in its place.
  constexpr std::size_t kMostMissingHeaders = 16;
  const std::vector<std::string>& missing = errors_->missing_headers;
  for (std::size_t made_up = 0;; ++made_up) {
    parse();
    if (missing.size() <= made_up || missing.size() > kMostMissingHeaders) break;
    ast_.reset();
    made_up_files_.emplace_back((std::filesystem::path(kStandInFolder) / missing.back()).lexically_normal(), "");
  }
  if (ast_) read_files(files, (*bytes)->getBufferSize());

  // Mending one error may let Clang see the next. `files` keeps the real bytes.
  constexpr int kMostRespellings = 3;
  for (int round = 0; ast_ && round < kMostRespellings && !errors_->errors.empty(); ++round) {
    std::vector<Span> errors;
    for (const ErrorLog::Error& error : errors_->errors) errors.push_back(spelling_span(error.location));
    if (!give_to_clang(respellings(*this, errors), code)) break;
    parse();
    if (ast_) read_files(files, (*bytes)->getBufferSize());
  }
  errors_->reject([&](const ErrorLog::Error& error) { return !ast_ || error.fatal || error.location.isInvalid(); });
  if (!ast_) throw InputError("Clang cannot parse " + options.file.string());
}

Unit::~Unit() = default;

bool Unit::give_to_clang(const std::vector<Respelling>& changes, std::string& main_code) {
  std::map<std::string, std::string> headers;
  bool is_new = false;
  for (const auto& [id, file] : files_) {
    std::string text = sources().getBufferData(id).str();
    for (const Respelling& change : changes)
      if (change.span.file == file) text.replace(change.span.begin, change.text.size(), change.text);
    if (text == sources().getBufferData(id)) continue;
    is_new = true;
    (id == sources().getMainFileID() ? main_code : headers[sources().getFileEntryRefForID(id)->getName().str()]) = text;
  }
  if (!is_new) return false;
  ast_.reset();
  std::erase_if(made_up_files_, [&](const auto& file) { return headers.contains(file.first); });
  made_up_files_.insert(made_up_files_.end(), headers.begin(), headers.end());
  return true;
}

void Unit::read_files(std::deque<SourceFile>& files, std::size_t main_file_bytes) {
  files_.clear();
  for (unsigned index = 0; index < sources().local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry& entry = sources().getLocalSLocEntry(index);
    if (!entry.isFile() || entry.getFile().getFileCharacteristic() != clang::SrcMgr::C_User) continue;
    const clang::FileID id = sources().getFileID(clang::SourceLocation::getFromRawEncoding(entry.getOffset()));
    const auto file = sources().getFileEntryRefForID(id);
    if (!file || file->getName() == kPreludeName) continue;
    const std::filesystem::path path = std::filesystem::weakly_canonical(file->getName().str());
    auto known = std::ranges::find(files, path, &SourceFile::path);
    if (known == files.end())
      known = files.insert(files.end(), {path, name_for_messages(path), sources().getBufferData(id).str()});
    if (id == sources().getMainFileID()) known->text.resize(main_file_bytes);
    files_[id] = &*known;
  }
}

std::vector<Span> Unit::user_files() const {
  std::set<Span> spans;
  for (const auto& [id, file] : files_) spans.insert({file, 0, file->text.size()});
  return {spans.begin(), spans.end()};
}

bool Unit::is_toolkits(clang::SourceLocation location) const {
  const std::string file =
      std::filesystem::weakly_canonical(sources().getFilename(sources().getFileLoc(location)).str());
  return std::ranges::any_of(toolkit_folders_, [&](const std::string& folder) { return file.starts_with(folder); });
}

Line Unit::line(clang::SourceLocation location) const {
  if (location.isInvalid()) return {};
  const auto [id, offset] = sources().getDecomposedLoc(sources().getFileLoc(location));
  const auto file = files_.find(id);
  if (file == files_.end() || offset > file->second->text.size()) return {};
  return {file->second, static_cast<int>(sources().getLineNumber(id, offset))};
}

Span Unit::file_span(clang::CharSourceRange range) const {
  const clang::CharSourceRange bytes = clang::Lexer::makeFileCharRange(range, sources(), context().getLangOpts());
  if (bytes.isInvalid()) return {};
  const auto [id, begin] = sources().getDecomposedLoc(bytes.getBegin());
  const auto file = files_.find(id);
  if (file == files_.end() || begin > file->second->text.size()) return {};
  return {file->second, begin, sources().getFileOffset(bytes.getEnd())};
}

Span Unit::span(clang::SourceRange tokens) const { return file_span(clang::CharSourceRange::getTokenRange(tokens)); }

Span Unit::expansion_span(clang::SourceRange tokens) const {
  return tokens.isValid() ? file_span(sources().getExpansionRange(tokens)) : Span{};
}

Span Unit::spelling_span(clang::SourceLocation token) const {
  return token.isValid() ? span(sources().getSpellingLoc(token)) : Span{};
}

void Unit::lex(const Span& from, const std::function<bool(const Token&)>& wants_more) const {
  const std::string& text = from.file->text;
  clang::Lexer lexer({}, context().getLangOpts(), text.data(), text.data() + from.begin, text.data() + text.size());
  clang::Token raw;
  bool more = true;
  while (more) {
    lexer.LexFromRawLexer(raw);
    const auto end = static_cast<std::size_t>(lexer.getBufferLocation() - text.data());
    more = wants_more({raw.getKind(), {from.file, end - raw.getLength(), end}, raw.isAtStartOfLine()}) &&
           raw.isNot(clang::tok::eof);
  }
}

std::vector<Unit::Token> Unit::tokens(const Span& span) const {
  std::vector<Token> all;
  lex(span, [&](const Token& token) {
    if (token.span.begin >= span.end) return false;
    all.push_back(token);
    return true;
  });
  return all;
}

Unit::Token Unit::token_after(const Span& span) const {
  Token next{};
  lex(span.finish(), [&](const Token& token) {
    next = token;
    return false;
  });
  return next;
}

std::vector<const clang::Decl*> Unit::declarations() const {
  std::vector<const clang::Decl*> all;
  collect_declarations(*context().getTranslationUnitDecl(), *this, all);
  return all;
}

std::set<std::string> Unit::identifiers() const {
  std::set<std::string> names;
  for (const Span& file : user_files())
    for (const Token& token : tokens(file))
      if (token.kind == clang::tok::raw_identifier) names.emplace(token.span.text());
  for (const auto& entry : context().Idents) {
    const bool is_global = !context().getTranslationUnitDecl()->lookup(entry.getValue()).empty();
    if (is_global || entry.getValue()->hadMacroDefinition()) names.insert(entry.getKey().str());
  }
  return names;
}

bool Unit::may_hide(std::string_view name) const {
  const auto collect = [&](const auto& self, const clang::DeclContext& scope) -> void {
    for (const clang::Decl* each : scope.decls()) {
      if (!is_users(each->getLocation())) continue;
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(each);
      const clang::DeclContext* home = scope.getRedeclContext();
      const bool is_unnamed_space =
          home->isNamespace() && llvm::cast<clang::NamespaceDecl>(home)->isAnonymousNamespace();
      if (named && !home->isTranslationUnit() && !home->isRecord() &&
          !(is_unnamed_space && llvm::isa<clang::TypeDecl, clang::TemplateDecl>(named)))
        inner_names_->insert(named->getNameAsString());
      if (const auto* pattern = llvm::dyn_cast<clang::TemplateDecl>(each)) {
        for (const clang::NamedDecl* parameter : *pattern->getTemplateParameters())
          inner_names_->insert(parameter->getNameAsString());
        each = pattern->getTemplatedDecl();
      }
      if (const auto* inner = llvm::dyn_cast_or_null<clang::DeclContext>(each)) self(self, *inner);
    }
  };
  if (!inner_names_) {
    inner_names_.emplace();
    collect(collect, *context().getTranslationUnitDecl());
  }
  return inner_names_->contains(name);
}

const clang::FunctionDecl* Unit::instance() const {
  const auto* pointer =
      context().getTranslationUnitDecl()->lookup(&context().Idents.get(kInstanceName)).find_first<clang::VarDecl>();
  const auto* address = pointer ? llvm::dyn_cast_or_null<clang::UnaryOperator>(pointer->getInit()) : nullptr;
  const auto* name = address ? llvm::dyn_cast<clang::DeclRefExpr>(address->getSubExpr()) : nullptr;
  return name && name->getDecl()->getAsFunction() ? name->getDecl()->getAsFunction()->getDefinition() : nullptr;
}

bool Unit::is_stand_in(const clang::SrcMgr::FileInfo& file) { return file.getName().starts_with(kStandInRoot); }

void Unit::reject_errors_in(const std::vector<Span>& spans) const {
  errors_->reject([&](const ErrorLog::Error& error) {
    const Span where = expansion_span(error.location);
    // Clang drops such a declaration, and the name then means what a system header says.
    const auto uses_lost_name = [&](const Span& span) {
      return where && error.message.find("redefinition") != std::string::npos &&
             error.message.find("different") != std::string::npos &&
             std::ranges::any_of(tokens(span), [&](const Token& token) { return token.span.text() == where.text(); });
    };
    return std::ranges::any_of(spans,
                               [&](const Span& span) { return span.contains(where.start()) || uses_lost_name(span); });
  });
}

std::string Unit::first_error() const { return errors_->errors.empty() ? "" : errors_->errors.front().message; }

const std::vector<std::string>& Unit::missing_headers() const { return errors_->missing_headers; }

void Unit::reject_errors() const {
  errors_->reject([](const ErrorLog::Error&) { return true; });
}

}  // namespace autotune::rewriter
