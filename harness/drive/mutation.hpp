#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emu/analysis/mutants.hpp"
#include "harness/drive/check.hpp"

namespace doppel {

/// One mutant, and what became of it.
struct Trial {
  enum class Fate : std::uint8_t {
    diverged,      ///< Killed: one of check's cases diverges.
    inconclusive,  ///< Killed: check would be inconclusive.
    missed,        ///< Check would pass, but some case shows that it changes behaviour.
    survived,      ///< No case shows a change.
    equivalent,    ///< It survived, and is listed as not changing behaviour.
  };

  emu::Mutant mutant;
  std::string instruction;  ///< Unchanged.
  Fate fate = Fate::survived;
  std::string reason;  ///< Why check is inconclusive, what it misses, or what the list says.
  std::string seed;    ///< The file that was saved to kill a missed mutant.
};

std::string_view name_of(Trial::Fate fate);

struct MutationOptions {
  CheckOptions check;
  std::uint64_t search = 20'000;  ///< New cases to try against each survivor.
  bool thorough = false;          ///< Otherwise a listed mutant gets a twentieth of the work.
  bool save = true;
};

struct MutationResult {
  std::string name;
  std::string provenance;
  /// `pass` if each mutant is killed, is listed, or has just had a seed saved for it.
  Status status = Status::error;
  std::vector<std::string> problems;  ///< Why there are no trials; or mistakes in the list.
  std::vector<Trial> trials;
  double seconds = 0;

  [[nodiscard]] std::size_t count(Trial::Fate fate) const;
  [[nodiscard]] std::size_t killed() const {
    return count(Trial::Fate::diverged) + count(Trial::Fate::inconclusive);
  }
  /// "71 of 73 mutants killed (60 by a divergence, 11 otherwise); 2 listed as equivalent".
  [[nodiscard]] std::string score() const;
};

/// Changes the routine's own instructions one at a time, and runs the cases that `check` runs on
/// the unchanged code. An Error becomes the status `error`.
MutationResult mutate(const Subject& subject, const MutationOptions& options = {});

/// For a terminal.
std::string format_mutation(const MutationResult& result);

}  // namespace doppel
