#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "emu/image/image.hpp"
#include "harness/declare/declarations.hpp"

namespace doppel {

/// Where a run finds its files. Whatever is not set here comes from the environment
/// (DOPPEL_EXE_<ORIGINAL>, DOPPEL_CORPUS), then from doppel_add_suite(), then from
/// ../share/doppel beside the program.
struct Settings {
  std::map<std::string, std::filesystem::path> exes;  ///< By original.
  std::filesystem::path corpus;
  bool use_recording = false;  ///< Even if the binary is at hand.

  /// The folder with the routine's saved cases, at any depth, and its recording.json.
  [[nodiscard]] std::filesystem::path corpus_of(const Routine& routine) const;
  /// Empty if the binary is nowhere to be found. A path that was given is returned unchecked.
  [[nodiscard]] std::filesystem::path path_of(const Original& original) const;
  /// Loaded once a process, with its names. Null if there is no path. Throws Error for a bad file
  /// or a wrong hash.
  [[nodiscard]] std::shared_ptr<const emu::Image> image_of(const Original& original) const;
  /// This program with `command`, and the options that give these settings, for a shell.
  [[nodiscard]] std::string command_line(std::string_view command, const Routine& routine) const;
};

std::filesystem::path program_path();

}  // namespace doppel
