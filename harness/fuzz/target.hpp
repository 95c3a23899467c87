#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "harness/judge/pair.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/steering.hpp"

namespace doppel {

/// A routine as libFuzzer sees it: inputs in Schema::encode's form, a mutator that knows their
/// domains, and the original's edges as extra counters. A process has one at most.
class FuzzTarget {
 public:
  FuzzTarget(Pair& pair, std::uint64_t seed);
  FuzzTarget(const FuzzTarget&) = delete;
  FuzzTarget& operator=(const FuzzTarget&) = delete;
  virtual ~FuzzTarget() = default;

  /// libFuzzer's -max_len.
  static std::size_t longest_input(const Schema& schema);

  /// The body of LLVMFuzzerTestOneInput for the process's target.
  static int test_one_input(const std::uint8_t* data, std::size_t size) noexcept;
  /// The body of LLVMFuzzerCustomMutator.
  static std::size_t mutate_input(std::uint8_t* data, std::size_t size, std::size_t most) noexcept;

 protected:
  /// Has libFuzzer run a case before any mutated one.
  void propose(const Case& values) { proposals_.push_back(pair_.schema.encode(values)); }
  [[nodiscard]] bool has_proposals() const { return !proposals_.empty(); }

  virtual void before_run(std::span<const std::uint8_t> /*input*/) {}
  virtual void after_run(const Case& values, const Judgement& judgement) = 0;
  /// libFuzzer has taken this case into its corpus.
  virtual void kept(const Case& /*values*/) {}
  /// Ends the process, since an exception cannot pass through libFuzzer.
  [[noreturn]] virtual void give_up(const char* message) = 0;

  Pair& pair_;
  /// Whether a finding may come from a case that libFuzzer does not know of.
  bool may_run_unseen_ = false;

 private:
  using Clock = std::chrono::steady_clock;

  bool hold(std::span<const std::uint8_t> input);
  std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t most);
  bool steer();
  void run_neighbours();

  Generator generator_;
  Steering steering_;
  Case values_, neighbour_;
  std::int64_t last_cost_ = 0;
  std::vector<std::uint8_t> input_;  ///< What `values_` was decoded from or encoded to.
  std::vector<std::vector<std::uint8_t>> proposals_;
  std::unordered_set<std::size_t> corpus_;  ///< Hashes.
  std::set<Address> open_branches_;
  std::size_t edges_at_survey_ = 0;
  Clock::time_point next_steering_;
};

}  // namespace doppel
