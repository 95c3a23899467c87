#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "emu/trace/trace.hpp"
#include "harness/search/comparisons.hpp"
#include "harness/support/random.hpp"
#include "harness/world/world.hpp"

namespace doppel {

/// One number of a case that can be turned: a scalar, some bytes of a buffer or of noise, or a
/// buffer's length.
struct Variable {
  const NumberSet* numbers = nullptr;
  std::uint32_t buffer = none;
  std::uint32_t offset = none;        ///< In Case::bytes or in the buffer; none for its length.
  std::uint32_t noisy_object = none;  ///< If it is noise; `offset` is then in this object.

  [[nodiscard]] std::uint64_t get(const Schema& schema, const Case& in) const;
  /// `bits` must be allowed. The case is left unadjusted.
  void set(const Schema& schema, Case& in, std::uint64_t bits) const;
  bool operator==(const Variable&) const = default;
};

/// Finds the variables that a comparison may depend on.
class VariableFinder {
 public:
  explicit VariableFinder(const World& world);

  /// The likeliest first. `trace` is the original's, of the case that is loaded.
  std::vector<Variable> find(const emu::Trace& trace, const Comparison& comparison,
                             const Case& values, Random& random) const;

  /// Puts bytes at an address of the loaded case, as far as inputs choose what is there. A buffer
  /// grows to hold them. The case is left unadjusted, and may be outside its domain.
  void put(Address address, std::span<const std::uint8_t> bytes, Case& values) const;

 private:
  void add_read(const emu::Access& access, const Case& values,
                std::vector<Variable>& variables) const;

  const World& world_;
  const Schema& schema_;
  std::deque<NumberSet> domains_;
  std::vector<const NumberSet*> words_;                ///< Any unsigned number, by size.
  std::vector<Variable> passed_;                       ///< Arguments, answers and lengths.
  std::vector<std::vector<const Scalar*>> by_object_;  ///< In order of offset.
};

}  // namespace doppel
