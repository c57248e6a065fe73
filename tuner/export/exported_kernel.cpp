#include "tuner/export/exported_kernel.h"

#include <fmt/format.h>

#include "rewriter/portable_slice.h"
#include "runtime/compiler.h"
#include "tuner/cache/digest.h"
#include "tuner/export/rule_formulas.h"
#include "tuner/launch/numbers.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

using Json = Formula::Json;

constexpr int kFormat = 1;

Json type_of(rewriter::Scalar type) { return type_name(type).empty() ? Json() : Json(type_name(type)); }

Json parameters_of(const rewriter::KernelInfo& info) {
  Json parameters = Json::array();
  for (const rewriter::Parameter& parameter : info.parameters) {
    Json pointers = Json::array();
    for (const rewriter::PointerField& field : parameter.pointers) {
      const rewriter::Element& element = info.elements[field.contents.element];
      pointers.push_back({{"name", field.name},
                          {"offset", field.offset},
                          {"element_bytes", element.bytes},
                          {"type", type_of(element.scalar)}});
    }
    Json numbers = Json::array();
    for (const rewriter::ScalarField& field : parameter.scalars)
      numbers.push_back({{"name", field.name}, {"offset", field.offset}, {"type", type_of(field.type)}});
    parameters.push_back(
        {{"name", parameter.name}, {"bytes", parameter.bytes}, {"pointers", pointers}, {"numbers", numbers}});
  }
  return parameters;
}

Json variables_of(const rewriter::KernelInfo& info) {
  Json variables = Json::array();
  for (const rewriter::Symbol& symbol : info.symbols)
    variables.push_back({{"name", symbol.name}, {"constant", symbol.constant}});
  return variables;
}

// A host may have NVRTC without the toolkit's headers, and only INFINITY and its like need this one.
std::string with_optional_header(std::string source) {
  const std::string line = "#include <math_constants.h>\n";
  return source.replace(source.find(line), line.size(), "#if __has_include(<math_constants.h>)\n" + line + "#endif\n");
}

}  // namespace

Json description_of(const rewriter::Kernel& kernel, const std::optional<std::string>& gpu) {
  return {{"format", kFormat},
          {"entry", kernel.info().name},
          {"parameters", parameters_of(kernel.info())},
          {"variables", variables_of(kernel.info())},
          {"code", digest(kernel.device_code({}, kernel.assumed_launch()).source)},
          {"gpu", gpu ? Json(*gpu) : Json()}};
}

void require_one_reading(const rewriter::Kernel& kernel, const rewriter::SourceOptions& source,
                         const ExtraFlags& extra) {
  if (!source.overlay.empty()) return;  // the file on the disk is not what was parsed
  std::vector<std::string> flags = common_flags(source, extra);
  flags.emplace_back("-default-device");
  for (const std::filesystem::path& folder : {std::filesystem::absolute(source.file).parent_path(),
                                              source.cuda_root / "include", source.cuda_root / "include/cccl"})
    flags.push_back("-I" + folder.string());
  for (const std::string& folder : source.include_dirs) flags.push_back("-I" + folder);

  const runtime::Compiler compiler(runtime::Toolkit{source.cuda_root});
  const rewriter::DeviceCode slice = kernel.device_code({}, kernel.assumed_launch());
  const runtime::Compilation whole = compiler.compile(read_file(source.file), slice.kernel, flags);
  if (!whole.succeeded()) return;
  const runtime::Compilation part = compiler.compile(slice.source, slice.kernel, flags);
  if (!part.succeeded())
    throw rewriter::InputError("NVRTC cannot compile the kernel apart from its file:\n" + part.log);
  if (machine_code(whole.cubin, whole.kernel) != machine_code(part.cubin, part.kernel)) {
    throw rewriter::InputError(fmt::format(
        "NVRTC makes another {} of {} than of the text that nvcc reads there, as when an #if tests __CUDACC_RTC__. So "
        "no tuned kernel could stand in for it",
        kernel.info().name, source.file.string()));
  }
}

void export_kernel(const rewriter::Kernel& kernel, const rewriter::SourceOptions& source, const ExtraFlags& extra,
                   const Report& report, const std::filesystem::path& folder) {
  const rewriter::Recipe recipe = report.chosen ? report.choice()->whole_recipe() : rewriter::Recipe();
  const rewriter::DeviceCode code = kernel.device_code(recipe, kernel.assumed_launch());
  const RuleFormulas rule = formulas_of(code.rule, kernel.info());
  std::vector<std::string> flags = portable_nvrtc_flags(source, extra);
  flags.emplace_back("-default-device");

  write_file(
      folder / kExportedSource,
      fmt::format("// {}, by cuda-autotune: {}{}\n// Compile it for {}, with {}\n//\n// {}\n\n{}", code.kernel,
                  rewriter::to_string(recipe), report.chosen && !report.gpu ? " (never run, and so not verified)" : "",
                  source.arch, fmt::join(flags, " "), fmt::join(rule.in_words(), "\n// "),
                  with_optional_header(rewriter::portable_slice(code.source, source.cuda_root))));
  write_json(folder / kExportedLaunch, Json{{"format", kFormat},
                                            {"kernel", code.kernel},
                                            {"recipe", rewriter::to_string(recipe)},
                                            {"arch", source.arch},
                                            {"verified", report.winner() != nullptr},
                                            {"nvrtc_options", flags},
                                            {"parameters", parameters_of(kernel.info())},
                                            {"variables", variables_of(kernel.info())},
                                            {"rule", rule.json()},
                                            {"rule_in_words", rule.in_words()}});
}

}  // namespace autotune::tuner
