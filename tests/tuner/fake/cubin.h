#pragma once

#include <elf.h>

#include <cstddef>
#include <span>
#include <string>

namespace autotune::testing {

// The static shared memory of a kernel that was compiled for sm_90.
inline std::size_t shared_bytes_in(const char* cubin, const std::string& kernel) {
  constexpr std::size_t kReservedBytes = 1024;
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(cubin);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(cubin + header->e_shoff), header->e_shnum);
  const char* names = cubin + sections[header->e_shstrndx].sh_offset;
  for (const Elf64_Shdr& section : sections) {
    if (names + section.sh_name == ".nv.shared." + kernel) return section.sh_size - kReservedBytes;
  }
  return 0;
}

}  // namespace autotune::testing
