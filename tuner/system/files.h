// Whole files, as bytes. Failures throw std::system_error with the path in the message.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::tuner {

std::string read_file(const std::filesystem::path& path);

// Creates the folders above the file too.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// New contents for a file, written beside it. Readers see the old file or the new one, whole.
class Draft {
 public:
  // Only its owner may read it.
  Draft(std::filesystem::path target, std::string_view bytes);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void commit() const { std::filesystem::rename(path_, target_); }

 private:
  explicit Draft(std::filesystem::path target);

  std::filesystem::path target_;
  std::filesystem::path path_;
};

// A file's bytes as plain structs. A last one that is cut short is left out.
template <class Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  bytes.copy(reinterpret_cast<char*>(records.data()), records.size() * sizeof(Record));
  return records;
}

// The folder of the tool's private parts (worker, capture library, Clang's headers), found from the running program.
std::filesystem::path private_folder();

[[noreturn]] void throw_errno(const std::string& action);

}  // namespace autotune::tuner
