#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "harness/support/random.hpp"
#include "harness/world/schema.hpp"

namespace doppel {

class Pair;

/// Makes cases of a routine's domain, adjusted. The same seed gives the same cases.
class Generator {
 public:
  /// Leans on boundaries, and on the constants in the original's code.
  Generator(const Pair& pair, std::uint64_t seed);
  ~Generator();

  /// Draws every value anew. `values` must be a case of the schema already, as for all of these.
  void fresh(Case& values);
  /// The next random case, for the price of a few values: long arrays, buffers and the noise
  /// change only in part or now and then. `last_cost` is the cost of the previous case,
  /// so that cases which run long are drawn less often.
  void next(Case& values, std::int64_t last_cost = 0);
  /// A small change, as a fuzzer makes.
  void mutate(Case& values);
  /// Calls `visit` with each boundary case, which returns the case's cost, or nothing to stop.
  void for_each_boundary(const std::function<std::optional<std::int64_t>(const Case&)>& visit);

  Random random;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace doppel
