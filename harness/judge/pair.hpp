#pragma once

#include "harness/judge/coverage.hpp"
#include "harness/judge/judge.hpp"
#include "harness/model/subject.hpp"
#include "harness/store/recording.hpp"

namespace doppel {

/// A subject made ready to run: its world, its two sides and their judge. Make it after forking,
/// and use it from one thread.
class Pair {
 public:
  /// Throws Error for a mistake in the binding or a bad recording.
  explicit Pair(const Subject& compared) : Pair(compared, header_of(compared)) {}

  /// One side alone, with no verdict.
  Outcome run(Side& side, const Case& values);

  /// The original's side. Throws Error if a recording stands in for it.
  [[nodiscard]] EmulatedSide& emulated() const;
  /// Null if the binary is at hand.
  [[nodiscard]] const Recording* recording() const;
  /// Of all cases compared so far. It needs the binary.
  [[nodiscard]] Coverage coverage();

  const Subject subject;
  const Address entry;
  const Schema schema;
  World world;
  CallLog calls;
  const std::unique_ptr<Side> original, port;
  Judge judge;

 private:
  Pair(const Subject& compared, const Recording::Header& header);
  static Recording::Header header_of(const Subject& subject);
  std::unique_ptr<Side> make_original();

  std::optional<CoverageMeter> meter_;
};

}  // namespace doppel
