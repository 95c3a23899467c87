#pragma once

#include <map>

#include "harness/bind/suite.hpp"
#include "harness/model/subject.hpp"

namespace doppel {

/// A suite together with its files. It turns a binding into a Subject.
///
/// A place that is not set here comes from the environment (DOPPEL_EXE_<ORIGINAL>, DOPPEL_CORPUS),
/// then from ../share/doppel beside the program, then from doppel_add_suite().
class Project {
 public:
  explicit Project(const Suite& bindings) : suite(bindings) {}

  /// Throws Error for a binding that is incomplete, a bad file, or no binary and no recording.
  [[nodiscard]] Subject subject(const Routine& routine) const;
  [[nodiscard]] Subject subject(std::string_view name) const { return subject(suite.find(name)); }

  /// The folder with the routine's saved cases, at any depth, and its recording.
  [[nodiscard]] std::filesystem::path corpus_of(const Routine& routine) const;
  /// Empty if the binary is nowhere to be found. A path that was given is returned unchecked.
  [[nodiscard]] std::filesystem::path path_of(const Original& original) const;
  /// Loaded once, with its names. Null if there is no path. Throws Error for a bad file or hash.
  [[nodiscard]] std::shared_ptr<const emu::Image> image_of(const Original& original) const {
    return binary_of(original).image;
  }
  /// The file that `path_of` would give if the user had named none.
  [[nodiscard]] std::filesystem::path usual_path_of(const Original& original) const;

  /// Loads the binaries of `routines`, so that child processes share them. A bad one is left for
  /// `subject` to report.
  void preload(const std::vector<const Routine*>& routines) const;
  /// Throws Error if the corpus that the user named is one routine's folder or, unless it is
  /// `to_be_written`, does not exist. Either way, no saved case would be found in it.
  void require_corpus(bool to_be_written) const;

  const Suite& suite;
  std::map<std::string, std::filesystem::path> exes;  ///< By original.
  std::filesystem::path corpus;
  bool use_recording = false;  ///< Even if the binary is at hand.

 private:
  struct Binary {
    std::shared_ptr<const emu::Image> image;
    std::shared_ptr<const std::set<Address>> entries;
  };

  [[nodiscard]] const Binary& binary_of(const Original& original) const;
  [[nodiscard]] std::filesystem::path find_file(const std::filesystem::path& name) const;
  [[nodiscard]] std::filesystem::path named_corpus() const;

  mutable std::map<std::pair<std::string, std::filesystem::path>, Binary> binaries_;
};

}  // namespace doppel
