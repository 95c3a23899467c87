#pragma once

/// Nothing is declared for a `diff`, so an input is known by where the code finds it:
/// `arg1->0x10`, `player+0x8`, `GetTickCount#2`.

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "harness/pairing/pairing.hpp"
#include "harness/support/random.hpp"

namespace doppel::diff {

using RegionId = std::uint32_t;

/// A dword of a region.
struct Place {
  RegionId region = 0;
  std::int32_t offset = 0;  ///< A multiple of 4.

  auto operator<=>(const Place&) const = default;
  friend std::size_t hash_value(const Place& place) {
    return std::uint64_t{place.region} << 32 | static_cast<std::uint32_t>(place.offset);
  }
};

/// Memory that both builds know by one name: the arguments, a global, what a pointer leads to, a
/// block of the heap, or the answer to a call.
struct Region {
  enum class Kind : std::uint8_t {
    input,
    block,  ///< Fresh from the heap.
    tally,  ///< No memory: doppel counts something in it, from 0.
  };

  std::string name;
  std::uint64_t hash = 0;
  std::optional<PairId> pair;
  Place pointer;  ///< The one that it was invented for.
  std::uint32_t depth = 0;
  Kind kind = Kind::input;
};

/// A number, or a pointer `bits` bytes into a region.
struct Input {
  RegionId region = 0;
  std::uint32_t bits = 0;

  bool operator==(const Input&) const = default;
};

/// The regions that the cases of one function have met.
class Places {
 public:
  static constexpr RegionId none = 0;
  /// As an Input: each build has there what its own file has.
  static constexpr RegionId in_file = 1;
  static constexpr RegionId arguments = 2;

  explicit Places(const Pairing& pairing);

  Region& operator[](RegionId id) { return regions_[id]; }
  RegionId named(std::string_view name);
  RegionId of_pair(PairId pair);
  /// What the pointer at `place` leads to, unless a case says otherwise.
  RegionId behind(Place place);
  /// The region with another's name, then `infix`, then `number` unless it is 0. `infix` must be a
  /// literal.
  RegionId derived(RegionId from, const char* infix, std::uint32_t number = 0);

  [[nodiscard]] std::string name_of(Place place) const;
  /// The reverse. The offset need not be a multiple of 4.
  Place parse(std::string_view name);
  /// "5", "0x80000000", "&player+0x8" or "as in the file".
  [[nodiscard]] std::string format(Input input) const;

 private:
  const Pairing& pairing_;
  std::deque<Region> regions_;
  boost::unordered_flat_map<std::string_view, RegionId> by_name_;
  boost::unordered_flat_map<PairId, RegionId> by_pair_;
  boost::unordered_flat_map<Place, RegionId> by_pointer_;
  boost::unordered_flat_map<std::tuple<RegionId, const void*, std::uint32_t>, RegionId> derived_;
};

/// A callee that is not run writes `input` to `place`.
struct Effect {
  RegionId call;
  Place place;
  Input input;

  bool operator==(const Effect&) const = default;
};

/// One set of inputs. A run adds to `values` whatever it reads, so the case is then complete.
struct InventedCase {
  /// Chooses what is not among the values. With 0, that is a global's value in the file, or zero.
  std::uint64_t seed = 0;
  std::uint8_t garbage = 0xA5;  ///< Fills the registers and the stack.
  boost::unordered_flat_map<Place, Input> values;
  std::vector<Effect> effects;
};

}  // namespace doppel::diff
