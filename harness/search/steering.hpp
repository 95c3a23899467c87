#pragma once

#include <memory>
#include <set>
#include <string>

#include "harness/judge/pair.hpp"
#include "harness/support/random.hpp"

namespace doppel {

/// Changes cases so that a comparison, in the original or in the port, lands on its boundary.
class Steering {
 public:
  /// Whose comparisons are aimed at.
  enum class Aim : std::uint8_t { original, port };

  Steering(Pair& pair, Random& random);
  ~Steering();

  /// Picks a comparison that `values` reaches, by preference one that decides a branch in
  /// `wanted`, and moves its operands together. False if it changed nothing. It runs the sides,
  /// but gives no verdict: the caller judges the result.
  bool steer(Case& values, Aim aim, const std::set<Address>& wanted = {});
  /// What the original compared before `branch` on this case: "17 with 18". Empty if not reached.
  std::string compared_at(const Case& values, Address branch);
  /// The work done so far, in traced steps: a clock that is the same on every machine.
  [[nodiscard]] std::uint64_t effort() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace doppel
