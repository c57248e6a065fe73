#include "tuner/launch/spec/data_file.h"

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "tuner/launch/numbers.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::Scalar;

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
std::string value_in(const std::string& header, const std::string& key, char open, char close) {
  const std::size_t start = header.find(open, header.find(':', header.find("'" + key + "'")));
  if (start == std::string::npos) throw std::runtime_error("its header has no " + key);
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

Scalar type_in(const std::string& header) {
  const std::string code = value_in(header, "descr", '\'', '\'');
  Scalar type;
  if (code.size() == 3 && (code[0] == '<' || code[0] == '|')) {
    type.bytes = code[2] - '0';
    if (code[1] == 'b') type.kind = Scalar::Kind::kBool;
    if (code[1] == 'i') type.kind = Scalar::Kind::kSigned;
    if (code[1] == 'u') type.kind = Scalar::Kind::kUnsigned;
    if (code[1] == 'f') type.kind = Scalar::Kind::kFloat;
  }
  if (type_name(type).empty()) throw std::runtime_error("its type '" + code + "' is not a little-endian real number");
  return type;
}

DataFile inspect_npy(const fs::path& path, std::size_t file_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string magic(8, '\0');  // with the version
  file.read(magic.data(), std::ssize(magic));
  std::uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), magic[6] == 1 ? 2 : 4);
  if (!file || !magic.starts_with("\x93NUMPY") || length > file_bytes) throw std::runtime_error("it is no .npy file");
  std::string header(length, '\0');
  if (!file.read(header.data(), length)) throw std::runtime_error("its header is cut short");
  if (value_in(header, "fortran_order", ' ', ',') != "False") {
    throw std::runtime_error("it is in Fortran order; save numpy.ascontiguousarray() of it");
  }

  DataFile data{.path = path, .start = static_cast<std::size_t>(file.tellg()), .type = type_in(header)};
  data.bytes = data.type->bytes;
  std::istringstream shape(value_in(header, "shape", '(', ')'));
  for (std::size_t extent = 0; shape >> extent; shape.ignore()) data.bytes *= extent;
  if (data.bytes > file_bytes - data.start) throw std::runtime_error("it holds less data than its shape says");
  return data;
}

}  // namespace

DataFile inspect_data_file(const fs::path& path) {
  if (!fs::is_regular_file(path)) throw std::runtime_error("there is no such file");
  const std::size_t bytes = fs::file_size(path);
  return path.extension() == ".npy" ? inspect_npy(path, bytes) : DataFile{.path = path, .bytes = bytes};
}

}  // namespace autotune::tuner
