#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace autotune::rewriter {

struct Project;

// A form in which the build holds its device code, as in `-gencode arch=compute_80,code=sm_86`.
struct CodeTarget {
  std::string arch;  // compute_80
  std::string code;  // sm_86, or compute_80 for PTX that the driver compiles
};

// A file, and how nvcc would compile it.
struct SourceOptions {
  std::filesystem::path file;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;       // NAME or NAME=VALUE
  std::vector<std::string> pre_includes;  // headers that come before the file's first line
  std::string standard = "c++17";
  std::string arch = "sm_90";  // the GPU's
  bool use_fast_math = false;
  std::vector<CodeTarget> targets;        // none stands for code that is made for `arch`. See chosen_code.h
  std::vector<std::string> parser_flags;  // what nvcc's other flags do to the text, in Clang's words

  // The slice takes all of the unit but the bodies of host functions and other kernels, and not only what runs.
  bool slices_whole_file = false;

  std::filesystem::path cuda_root;        // holds bin/nvcc and include/
  int cuda_version = 13000;               // as CUDA_VERSION counts
  std::filesystem::path clang_resources;  // holds include/ with Clang's own headers

  // By absolute path, the text that a parse takes in place of what is on the disk. The files must exist.
  std::map<std::filesystem::path, std::string> overlay;

  // The build that the file is a part of, if it is known. See project.h.
  std::shared_ptr<const Project> project;
};

}  // namespace autotune::rewriter
