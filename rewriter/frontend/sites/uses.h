// All that one unit does with functions of the kernel's name. The result holds no Clang type, so that units can be
// compared after their ASTs are gone.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/parsed_kernel.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// The start of a span, which is the same whichever unit has read the file.
struct FileOffset {
  FileOffset() = default;
  FileOffset(const Span& span) : file(span ? span.file->path.string() : ""), offset(span.begin) {}

  std::string file;  // empty for no span
  std::size_t offset = 0;

  auto operator<=>(const FileOffset&) const = default;
};

// A function, or an instance of a template, as one unit knows it.
struct Callee {
  std::string symbol;     // empty where template arguments are not known yet
  FileOffset definition;  // of the function or the template, if the unit has it
  bool is_external = false;
  bool is_template = false;
  bool is_inline = false;
  bool is_specialized = false;             // so the template's text is not its own
  bool is_instantiated_elsewhere = false;  // by `extern template`
};

// A name in an expression. One in a template counts once as it is written, and once for each instantiation.
struct Use {
  Span name;
  Callee callee;
  bool is_launch = false;
  std::optional<Dim3> block;
  bool has_dynamic_shared = false;

  // For a launch that can be written as a call.
  std::optional<LaunchSite> site;
  std::optional<MacroLaunch> macro;
  std::size_t arguments = 0;                               // that are written
  std::optional<std::vector<Redeclaration>> declarations;  // before it, if all can be copied
};

struct Uses {
  struct Defined {
    Callee function;
    FileOffset instantiation;  // where it was first needed, if it is instantiated explicitly
  };
  struct AttributeCall {
    std::optional<Callee> kernel;  // none for a pointer
    Span cluster_attribute;
  };

  std::vector<Use> uses;
  std::vector<Defined> defined;
  std::set<FileOffset> declared;  // the name in each declaration, of a function or of anything else
  std::vector<AttributeCall> attribute_calls;
  std::size_t functions = 0;  // a template counts once
  bool has_invalid_function = false;
  bool has_main = false;

  // All that a function reaches, with macros expanded.
  using Code = std::set<std::string>;
  Code code;                                // of the one with `symbol`
  std::map<FileOffset, Code> written_code;  // of each definition, and for a template before it is instantiated
};

Uses find_uses(const Unit& unit, const std::string& name, const std::string& symbol);

Callee describe_callee(const Unit& unit, const clang::FunctionDecl& function);

}  // namespace autotune::rewriter
