#pragma once

#include <array>
#include <map>
#include <set>

#include "emu/analysis/locals.hpp"
#include "emu/analysis/references.hpp"

namespace doppel::diff {

/// The two programs of a `diff`, as indices.
enum Build : std::uint8_t { original, rebuilt };
template <class T>
using Both = std::array<T, 2>;
inline constexpr Both<Build> both_builds{original, rebuilt};

constexpr Build other_than(Build build) { return build == original ? rebuilt : original; }
constexpr std::string_view name_of(Build build) {
  return build == original ? "the original" : "the rebuilt code";
}

/// One program, and what its code and symbols show without running it. Answers are remembered.
class Binary {
 public:
  explicit Binary(emu::Image loaded);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;

  /// Whether the dword at `place`, which holds `value`, is an address. Without relocations, that is
  /// a guess from the value.
  [[nodiscard]] bool holds_address(Address place, Address value) const;
  /// The same for a number that is written in an instruction.
  [[nodiscard]] bool holds_address(const emu::Instruction& instruction, Address value) const;

  /// From the symbol at or before `address` to the next one, within its section.
  [[nodiscard]] AddressRange symbol_around(Address address) const;
  /// The first place after `address` that is named or that something refers to.
  Address next_start(Address address);
  /// The same, but only for a place that is indexed or whose address is taken.
  Address next_array(Address address);
  /// "player+0x8", or "0x40C000" where no name is known to reach that far.
  [[nodiscard]] std::string describe(Address address) const;

  [[nodiscard]] bool is_writable(Address address) const;
  /// Whether something in the image may write it.
  bool is_variable(Address address);

  /// The last place up to `site` that is named or called, and so likely starts its function.
  [[nodiscard]] Address function_before(Address site) const;
  /// Where the jumps of an incremental linker lead.
  [[nodiscard]] Address skip_thunks(Address address) const;
  [[nodiscard]] std::span<const Address> callers_of(Address function) const;
  bool never_returns(Address function);
  /// Whether its callers, and theirs where they pass it on, show that nobody wants its EAX.
  bool is_result_dropped(Address function, int depth = 0);
  /// Whether a function, with its callees, may write anything but its own stack.
  bool writes_memory(Address function);

  const emu::Image image;
  emu::Locals locals{image};
  emu::UsageAnalysis& usage = locals.analysis;
  emu::References references{image};

 private:
  std::set<Address> starts_;
  std::vector<bool> relocated_;  ///< By offset.
  std::map<Address, std::vector<Address>> callers_;
  std::map<Address, bool> variables_, final_, writers_, dropped_;
};

}  // namespace doppel::diff
