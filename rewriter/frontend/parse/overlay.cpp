#include "rewriter/frontend/parse/overlay.h"

#include <memory>
#include <utility>

namespace autotune::rewriter {
namespace {

namespace vfs = llvm::vfs;

class TextFile : public vfs::File {
 public:
  TextFile(vfs::Status status, std::string text) : status_(std::move(status)), text_(std::move(text)) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_; }
  std::error_code close() override { return {}; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t, bool, bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(text_, name);
  }

 private:
  vfs::Status status_;
  std::string text_;
};

class OverlaidDisk : public vfs::ProxyFileSystem {
 public:
  explicit OverlaidDisk(const std::map<std::filesystem::path, std::string>& texts)
      : ProxyFileSystem(vfs::getRealFileSystem()) {
    for (const auto& [path, text] : texts)
      if (const auto real = ProxyFileSystem::status(path.string())) texts_[real->getUniqueID()] = text;
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> real = ProxyFileSystem::status(path);
    if (!real || !texts_.contains(real->getUniqueID())) return real;
    return vfs::Status::copyWithNewSize(*real, texts_.at(real->getUniqueID()).size());
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const llvm::ErrorOr<vfs::Status> found = status(path);
    if (!found || !texts_.contains(found->getUniqueID())) return ProxyFileSystem::openFileForRead(path);
    return std::make_unique<TextFile>(*found, texts_.at(found->getUniqueID()));
  }

 private:
  std::map<llvm::sys::fs::UniqueID, std::string> texts_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> overlaid_disk(const std::map<std::filesystem::path, std::string>& texts) {
  if (texts.empty()) return vfs::getRealFileSystem();
  return llvm::makeIntrusiveRefCnt<OverlaidDisk>(texts);
}

}  // namespace autotune::rewriter
