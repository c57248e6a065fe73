// The disk, with other text in some of its files.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <filesystem>
#include <map>
#include <string>

namespace autotune::rewriter {

// A file is known by what it is, so it has its new text through any link and by any spelling of its path.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> overlaid_disk(
    const std::map<std::filesystem::path, std::string>& texts);

}  // namespace autotune::rewriter
