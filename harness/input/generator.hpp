#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "harness/input/schema.hpp"
#include "harness/support/random.hpp"

namespace doppel {

class Session;

/// Makes cases of a routine's domain, adjusted. The same seed gives the same cases.
class Generator {
 public:
  /// Leans on boundaries, and on the constants in the original's code.
  Generator(const Session& session, std::uint64_t seed);
  ~Generator();

  /// Draws every value anew. `values` must be a case of the schema already, as for all of these.
  void fresh(Case& values);
  /// The next random case, for the price of a few values: long arrays, buffers and the noise
  /// change only in part or now and then. `last_cost` is Session::cost() for the previous case,
  /// so that cases which run long are drawn less often.
  void next(Case& values, std::int64_t last_cost = 0);
  /// A small change, as a fuzzer makes.
  void mutate(Case& values);
  /// Calls `visit` with each boundary case, until it returns false.
  void for_each_boundary(const std::function<bool(const Case&)>& visit);

  Random random;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace doppel
