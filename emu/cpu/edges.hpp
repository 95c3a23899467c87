#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "doppel/guest/address.hpp"
#include "emu/decode/condition.hpp"

namespace doppel::emu {

/// A passage from the end of one block of code to the start of another.
struct Edge {
  Address from;  ///< Just past the last instruction; null where the host started the block.
  AddressRange block;
};

/// The edges that a machine has taken, and the outcomes that it has had: the hash table that its
/// block hook looks in.
class Edges {
 public:
  static constexpr std::uint32_t counter_count = 1024;

  enum Flags : std::uint16_t {
    unaccepted = 1,  ///< No accepted run has taken it.
    stops = 2,       ///< The machine stops at its block.
    repeats = 4,     ///< It leads from one turn of a simple repeat to the next.
  };

  struct Entry {
    std::uint64_t key = empty;
    std::uint16_t flags = 0;
    std::uint16_t counter = 0;
    std::uint16_t size = 0;
    std::uint16_t breakpoint = 0;  ///< The index of the one at which it `stops`.

    [[nodiscard]] bool is_unaccepted() const { return (flags & unaccepted) != 0; }
  };

  static constexpr std::uint64_t key_of(Address from, Address to) {
    return std::uint64_t{from.value} << 32 | to.value;
  }

  /// An outcome is kept as an edge to one of two addresses at which there is never code.
  static constexpr std::uint64_t key_of(Choice outcome) {
    return key_of(outcome.address, outcome.condition_held ? when_held : when_not_held);
  }

  /// Where `key` nearly always is.
  Entry& first_try(std::uint64_t key) { return table_[(key * 0x9E3779B97F4A7C15) >> shift_]; }

  /// The entry for `key`, or the empty one where it would go.
  Entry& find(std::uint64_t key) {
    auto index = static_cast<std::size_t>(&first_try(key) - table_.data());
    while (table_[index].key != key && table_[index].key != empty) [[unlikely]] {
      index = (index + 1) % table_.size();
    }
    return table_[index];
  }

  Entry& add(std::uint64_t key, std::uint32_t size) {
    // A sparse table makes a second probe, and so a mispredicted branch, rare.
    if (++count_ * 16 > table_.size()) {
      const std::vector<Entry> old = std::exchange(table_, std::vector<Entry>(table_.size() * 2));
      --shift_;
      for (const Entry& entry : old) {
        if (entry.key != empty) find(entry.key) = entry;
      }
    }
    return find(key) = {.key = key,
                        .flags = unaccepted,
                        .counter = static_cast<std::uint16_t>(count_ % counter_count),
                        .size = static_cast<std::uint16_t>(size)};
  }

  /// Notes that the current run took an unaccepted edge.
  void hold(Entry& entry) {
    entry.flags &= static_cast<std::uint16_t>(~unaccepted);
    held_.push_back(entry.key);
  }
  [[nodiscard]] bool holds_any() const { return !held_.empty(); }

  /// Counts the held edges as covered.
  void accept() {
    for (const std::uint64_t key : held_) {
      const Address to{static_cast<std::uint32_t>(key)};
      const Address from{static_cast<std::uint32_t>(key >> 32)};
      if (to == when_held || to == when_not_held) {
        accepted_outcomes_.insert({from, to == when_held});
      } else {
        accepted_.push_back({from, {to, to + find(key).size}});
      }
    }
    held_.clear();
  }
  /// Forgets that the held edges were taken.
  void reject() {
    for (const std::uint64_t key : held_) find(key).flags |= unaccepted;
    held_.clear();
  }
  [[nodiscard]] const std::vector<Edge>& accepted() const { return accepted_; }
  [[nodiscard]] const std::set<Choice>& accepted_outcomes() const { return accepted_outcomes_; }

  /// Makes the machine run through the block at `address` instead of stopping before it.
  void pass_through(Address address) {
    for (Entry& entry : table_) {
      if (static_cast<std::uint32_t>(entry.key) == address.value) entry.flags &= unaccepted;
    }
  }

 private:
  static constexpr std::uint64_t empty = ~std::uint64_t{0};
  static constexpr Address when_not_held = 1;
  static constexpr Address when_held = 2;

  std::vector<Entry> table_ = std::vector<Entry>(1024);
  std::uint32_t shift_ = 54;
  std::size_t count_ = 0;
  std::vector<std::uint64_t> held_;
  std::vector<Edge> accepted_;
  std::set<Choice> accepted_outcomes_;
};

}  // namespace doppel::emu
