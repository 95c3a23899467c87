#pragma once

#include <filesystem>
#include <memory>
#include <set>

#include "emu/image/image.hpp"
#include "harness/model/declarations.hpp"

namespace doppel {

/// What is to be compared, with its files found. Nothing above this asks where it came from.
struct Subject {
  Routine routine;
  Original original;
  std::shared_ptr<const emu::Image> image;  ///< Null if a recording stands in for it.
  std::string recording;                    ///< Its text, if it stands in.
  std::filesystem::path corpus;             ///< The routine's own folder.
  /// The entries of the image's other routines, each of which is judged by itself.
  std::shared_ptr<const std::set<Address>> other_routines;
  std::string program, file_options;  ///< Words for a shell, to find the same files again.

  [[nodiscard]] Provenance provenance() const {
    // A recording of a stand-in shows no more than the stand-in does.
    return image || original.provenance == Provenance::stand_in ? original.provenance
                                                                : Provenance::recording;
  }
  [[nodiscard]] std::filesystem::path recording_path() const { return corpus / recording_name; }
  [[nodiscard]] std::string command_line(std::string_view command) const {
    return program + ' ' + std::string(command) + file_options;
  }
  /// Throws Error, saying that `purpose` needs the binary, if only a recording is at hand.
  const emu::Image& binary_for(std::string_view purpose) const;
  /// A copy that soon gives up on changed code that loops, but has room for cases that ran
  /// `longest` blocks unchanged.
  [[nodiscard]] Subject with_small_budget(std::int64_t longest) const;

  static constexpr std::string_view recording_name = "recording.json";
};

/// Where a routine starts. Throws Error if the image has no such code.
Address entry_of(const Routine& routine, const emu::Image& image);

}  // namespace doppel
