#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "emu/trace/trace.hpp"
#include "harness/compare/stage.hpp"
#include "harness/steer/comparisons.hpp"
#include "harness/support/random.hpp"

namespace doppel {

/// One number of a case that can be turned: a scalar, some bytes of a buffer, or a buffer's length.
struct Knob {
  const Values* values = nullptr;
  std::uint32_t buffer = none;
  std::uint32_t offset = none;  ///< In Case::bytes or in the buffer; none for its length.

  [[nodiscard]] std::uint64_t get(const Schema& schema, const Case& in) const;
  /// `bits` must be allowed. The case is left unadjusted.
  void set(const Schema& schema, Case& in, std::uint64_t bits) const;
  bool operator==(const Knob&) const = default;
};

/// Finds the knobs that a comparison may depend on.
class KnobFinder {
 public:
  explicit KnobFinder(const Stage& stage);

  /// The likeliest first. `trace` is the original's, of the case that is on the stage.
  std::vector<Knob> find(const emu::Trace& trace, const Comparison& comparison, const Case& values,
                         Random& random) const;

 private:
  void add_read(const emu::Access& access, const Case& values, std::vector<Knob>& knobs) const;

  const Stage& stage_;
  const Schema& schema_;
  std::deque<Values> domains_;
  std::vector<const Values*> words_;                   ///< Any unsigned number, by size.
  std::vector<Knob> passed_;                           ///< Arguments, answers and lengths.
  std::vector<std::vector<const Scalar*>> by_object_;  ///< In order of offset.
};

}  // namespace doppel
