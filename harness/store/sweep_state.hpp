#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace doppel {

/// The inputs from number `begin` up to `end`, which have all been run. None diverged or was
/// inconclusive.
struct Stretch {
  std::uint64_t begin = 0, end = 0;
  std::uint64_t out_of_domain = 0;
  std::uint64_t excused = 0;
  std::uint64_t adjusted = 0;  ///< Inputs in which adjust() changed a swept value.

  /// The instructions and branch directions of the routine, each as a number; and those that ran.
  std::set<std::uint64_t> code, code_run;

  [[nodiscard]] std::uint64_t agreed() const { return end - begin - out_of_domain - excused; }
  /// `next` begins where this ends.
  void extend(const Stretch& next);

  [[nodiscard]] std::string text() const;
  /// Throws Error, naming `source`.
  static Stretch parse(const std::string& text, const std::string& source);
};

/// How far a sweep has come: one file a stretch, so that shards on different machines are merged
/// by copying their files into one folder.
class SweepState {
 public:
  /// Reads the files in `folder` whose names start with `name`, which stands for all that the
  /// results depend on. Throws Error for a damaged one.
  SweepState(std::filesystem::path folder, std::string name);

  /// The longest unbroken stretch that starts at `begin` and ends by `end`. It may be empty.
  [[nodiscard]] Stretch finished_from(std::uint64_t begin, std::uint64_t end) const;
  /// Where the first stretch after `position` begins; `end` if none does before it.
  [[nodiscard]] std::uint64_t next_begin(std::uint64_t position, std::uint64_t end) const;
  /// Saves progress towards `goal`, in place of earlier progress from the same start.
  void save(const Stretch& stretch, std::uint64_t goal);
  /// Removes the stretches that overlap the inputs from `begin` up to `end`.
  void forget(std::uint64_t begin, std::uint64_t end);

 private:
  std::filesystem::path folder_;
  std::string name_;
  std::map<std::filesystem::path, Stretch> stretches_;
};

}  // namespace doppel
