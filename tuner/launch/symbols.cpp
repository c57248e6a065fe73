#include "tuner/launch/symbols.h"

#include <cxxabi.h>
#include <elf.h>

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace autotune::tuner {
namespace {

// Drops the namespace that NVIDIA's compilers put around names with internal linkage, and the spaces, on which
// demanglers disagree.
std::string comparable(std::string name) {
  for (std::size_t start = 0; (start = name.find("_INTERNAL_", start)) != std::string::npos;) {
    const bool starts_a_name = start == 0 || std::strchr(" (<&", name[start - 1]) != nullptr;
    const std::size_t end = name.find("::", start);
    if (starts_a_name && end != std::string::npos) {
      name.erase(start, end + 2 - start);
    } else {
      ++start;
    }
  }
  std::erase(name, ' ');
  return name;
}

// With -rdc, nvcc puts `__nv_static_N_`, N letters that stand for the unit, and `_` before a name with internal
// linkage.
std::string without_unit_prefix(const std::string& symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  std::size_t letters = 0;
  const char* end = std::from_chars(symbol.data() + kPrefix.size(), symbol.data() + symbol.size(), letters).ptr;
  const std::string_view rest(end);
  return letters < rest.size() && letters + 2 < rest.size() ? std::string(rest.substr(letters + 2)) : symbol;
}

template <class Record>
Record record_at(std::string_view file, std::size_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(Record)) throw std::runtime_error("a cubin is cut short");
  Record record;
  std::memcpy(&record, file.data() + offset, sizeof record);
  return record;
}

struct Variable {
  std::string mangled;
  std::size_t bytes = 0;
  std::optional<std::size_t> offset;  // of its initial value; nothing if that is zeros which the file does not hold
};

Elf64_Ehdr header_of(std::string_view cubin) {
  if (!cubin.starts_with(ELFMAG)) throw std::runtime_error("a cubin is not an ELF file");
  return record_at<Elf64_Ehdr>(cubin, 0);
}

Elf64_Shdr section_of(std::string_view cubin, std::size_t index) {
  return record_at<Elf64_Shdr>(cubin, header_of(cubin).e_shoff + index * sizeof(Elf64_Shdr));
}

std::string_view string_at(std::string_view cubin, const Elf64_Shdr& table, std::size_t offset) {
  const std::string_view rest = cubin.substr(table.sh_offset + offset);
  return rest.substr(0, rest.find('\0'));
}

std::vector<Variable> read_variables(std::string_view cubin) {
  const Elf64_Ehdr header = header_of(cubin);
  std::vector<Variable> variables;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section_of(cubin, index);
    if (table.sh_type != SHT_SYMTAB) continue;
    for (std::size_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(cubin, table.sh_offset + offset);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= header.e_shnum) continue;
      const std::string_view name = string_at(cubin, section_of(cubin, table.sh_link), symbol.st_name);
      Variable& variable = variables.emplace_back(std::string(name), symbol.st_size);
      if (const Elf64_Shdr home = section_of(cubin, symbol.st_shndx); home.sh_type == SHT_PROGBITS) {
        variable.offset = home.sh_offset + symbol.st_value;
      }
    }
  }
  return variables;
}

}  // namespace

std::string demangle(const std::string& mangled) {
  std::string symbol = without_unit_prefix(mangled);
  // The demangler would read a plain name such as `f` as a type.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : symbol;
}

bool has_name(const std::string& mangled, std::string_view name) {
  const std::string wanted = comparable(demangle(mangled));
  // Before a static local of a function template, LLVM writes the function's return type and GCC does not.
  while (comparable(std::string(name)) != wanted) {
    const std::size_t space = name.find(' ');
    if (space == std::string_view::npos) return false;
    name.remove_prefix(space + 1);
  }
  return true;
}

bool has_unqualified_name(const std::string& mangled, std::string_view name) {
  const std::string signature = " " + demangle(mangled) + "(";
  for (const char before : {' ', ':'}) {
    for (const char after : {'(', '<'}) {
      if (signature.find(before + std::string(name) + after) != std::string::npos) return true;
    }
  }
  return false;
}

std::vector<std::string> variables_in(std::string_view cubin) {
  std::vector<std::string> names;
  for (const Variable& variable : read_variables(cubin)) names.push_back(variable.mangled);
  return names;
}

std::string_view machine_code(std::string_view cubin, const std::string& mangled) {
  if (cubin.empty()) return {};
  const Elf64_Ehdr header = header_of(cubin);
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = section_of(cubin, index);
    if (string_at(cubin, section_of(cubin, header.e_shstrndx), section.sh_name) == ".text." + mangled)
      return cubin.substr(section.sh_offset, section.sh_size);
  }
  return {};
}

InitialValues initial_values(std::string_view cubin, const std::vector<rewriter::Symbol>& symbols) {
  InitialValues values;
  for (const Variable& variable : read_variables(cubin)) {
    for (const rewriter::Symbol& symbol : symbols) {
      if (!has_name(variable.mangled, symbol.name)) continue;
      if (variable.offset) values[symbol.name] = cubin.substr(*variable.offset, variable.bytes);
      values[symbol.name].resize(variable.bytes);
    }
  }
  return values;
}

std::optional<std::string> find_by_name(const std::vector<std::string>& mangled_names, std::string_view name) {
  for (const std::string& mangled : mangled_names) {
    if (has_name(mangled, name)) return mangled;
  }
  return std::nullopt;
}

}  // namespace autotune::tuner
