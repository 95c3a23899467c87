#pragma once

#include <filesystem>

#include "emu/image/names.hpp"
#include "harness/cli/command.hpp"

namespace doppel::cli {

/// IMAGE and --names, for commands that read a binary without a binding.
struct ImageOptions {
  std::filesystem::path path;
  std::filesystem::path names;

  void declare(Options& options) {
    options.require("IMAGE", &path, "A 32-bit Windows EXE or DLL");
    options.add("--names", &names, "An MSVC or lld map file, or a CSV from Ghidra or reccmp");
  }

  [[nodiscard]] emu::Image load() const {
    emu::Image image = emu::Image::load(path);
    if (!names.empty()) emu::load_names(image, names);
    return image;
  }
};

}  // namespace doppel::cli
