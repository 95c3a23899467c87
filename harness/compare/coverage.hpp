#pragma once

#include "harness/invent/side.hpp"
#include "harness/model/result.hpp"

namespace doppel::diff {

/// How much of one build's function has run in cases that agreed. Helpers with no counterpart count
/// as part of it. The runtime's code does not count.
class BuildCoverage {
 public:
  BuildCoverage(const Pairing& pairing, Build build, Address function);

  /// Takes in a side's last run. False if it went no new way.
  bool add(const InventedSide& side, const InventedSide& other);
  /// Leaves out what can be shown never to happen, which takes a while.
  void rule_out_the_impossible();

  /// Whether a branch, a `setcc` or its kin has yet to go some way.
  [[nodiscard]] bool is_open(Address branch) const { return open_.contains(branch); }
  [[nodiscard]] bool is_complete() const { return open_.empty() && counts().reach(100); }
  [[nodiscard]] CoverageCounts counts() const;
  /// What keeps it from being complete, if anything does.
  [[nodiscard]] std::string describe_gap() const;

 private:
  struct Branch {
    std::vector<Address> untaken;
    const emu::Instruction* instruction = nullptr;
    /// It is in a paired callee, which is judged by itself. It counts only if it tests an input
    /// that the other build does not, since that build may then lack what it does.
    bool is_in_callee = false;
  };

  void add_function(Address function, bool is_callee);
  bool take(Address from, Address to, bool counts_in_callee);

  const Pairing& pairing_;
  Build build_;
  std::set<Address> functions_, proved_;
  boost::unordered_flat_map<std::uint32_t, bool> instructions_;  ///< Whether each has run.
  std::map<Address, Branch> branches_;
  std::set<Address> open_;
  boost::unordered_flat_set<std::uint64_t> edges_;
  bool has_callees_ = false;
  std::uint32_t directions_ = 0, unreachable_ = 0;
  std::set<Address> unread_jumps_;
  Address lost_jump_;
};

}  // namespace doppel::diff
