#include "tuner/launch/spec/data_file.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tuner/launch/numbers.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::Scalar;

// The header is a Python dictionary, such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }. Other writers
// than NumPy order, space and quote it as they like. Gives a word, or a string or a tuple without its delimiters.
std::string value_in(const std::string& header, const std::string& key) {
  constexpr const char* kSpace = " \t\r\n";
  const std::size_t name = std::min(header.find("'" + key + "'"), header.find('"' + key + '"'));
  const std::size_t colon = header.find(':', name);
  const std::size_t start = colon == std::string::npos ? colon : header.find_first_not_of(kSpace, colon + 1);
  if (start == std::string::npos) throw std::runtime_error("its header has no " + key);
  const char open = header[start];
  if (open != '(' && open != '\'' && open != '"')
    return header.substr(start, header.find_first_of(std::string(",}") + kSpace, start) - start);
  return header.substr(start + 1, header.find(open == '(' ? ')' : open, start + 1) - start - 1);
}

// Python 2 wrote an L after each.
std::vector<std::size_t> shape_in(const std::string& header) {
  std::string text = value_in(header, "shape");
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == 'L'; }, ' ');
  if (text.find_first_not_of("0123456789 \t\r\n") != std::string::npos)
    throw std::runtime_error("its shape is no tuple of sizes");
  std::vector<std::size_t> shape;
  std::istringstream words(text);
  // An extent that is too large to read becomes the largest.
  for (std::string word; words >> word;) shape.push_back(std::strtoull(word.c_str(), nullptr, 10));
  return shape;
}

Scalar type_in(const std::string& header) {
  const std::string code = value_in(header, "descr");
  Scalar type;
  if (code.size() == 3 && (code[0] == '<' || code[0] == '|' || code[0] == '=')) {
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
  const std::string fortran_order = value_in(header, "fortran_order");
  if (fortran_order == "True") throw std::runtime_error("it is in Fortran order; save numpy.ascontiguousarray() of it");
  if (fortran_order != "False") throw std::runtime_error("its fortran_order is neither True nor False");

  DataFile data{.path = path, .start = static_cast<std::size_t>(file.tellg()), .type = type_in(header)};
  data.bytes = data.type->bytes;
  for (const std::size_t extent : shape_in(header))
    if (__builtin_mul_overflow(data.bytes, extent, &data.bytes)) data.bytes = SIZE_MAX;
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
