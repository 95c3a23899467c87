#pragma once

#include <array>
#include <cstdint>

#include "emu/decode/condition.hpp"

namespace doppel::emu {

/// The combinations that the five flags which conditions test may be in. By default, all.
class FlagSet {
 public:
  static constexpr std::uint32_t tested =
      flag::carry | flag::parity | flag::zero | flag::sign | flag::overflow;

  constexpr FlagSet() = default;
  /// Those in which the flags in `known` are as in `eflags`.
  static constexpr FlagSet with(std::uint32_t known, std::uint32_t eflags) {
    FlagSet set;
    for (std::size_t index = 0; index < each_flag.size(); ++index) {
      if ((known & each_flag[index]) == 0) continue;
      set.members_ &= (eflags & each_flag[index]) != 0 ? has_flag[index] : ~has_flag[index];
    }
    return set;
  }
  static constexpr FlagSet where(Condition condition) {
    FlagSet set(0);
    for (std::uint32_t member = 0; member < 32; ++member) {
      if (holds(condition, eflags_of(member))) set.members_ |= 1U << member;
    }
    return set;
  }

  [[nodiscard]] constexpr bool empty() const { return members_ == 0; }

  constexpr FlagSet operator&(FlagSet other) const { return FlagSet(members_ & other.members_); }
  constexpr FlagSet operator|(FlagSet other) const { return FlagSet(members_ | other.members_); }
  constexpr auto operator<=>(const FlagSet&) const = default;

 private:
  // Combination n has flag i set if bit i of n is. Bit n of `members_` says that it is possible.
  static constexpr std::array each_flag{flag::carry, flag::parity, flag::zero, flag::sign,
                                        flag::overflow};
  static constexpr std::array<std::uint32_t, 5> has_flag{0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0,
                                                         0xFF00FF00, 0xFFFF0000};

  constexpr explicit FlagSet(std::uint32_t members) : members_(members) {}
  static constexpr std::uint32_t eflags_of(std::uint32_t member) {
    std::uint32_t eflags = 0;
    for (std::size_t index = 0; index < each_flag.size(); ++index) {
      if ((member >> index & 1) != 0) eflags |= each_flag[index];
    }
    return eflags;
  }

  std::uint32_t members_ = ~0U;
};

}  // namespace doppel::emu
