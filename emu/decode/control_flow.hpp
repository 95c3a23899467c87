#pragma once

#include <map>
#include <set>
#include <vector>

#include "emu/decode/instruction.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// The code that one entry point reaches without following calls.
struct ControlFlow {
  std::map<Address, Instruction> instructions;
  /// For each conditional branch and jump table, the distinct places it can go.
  std::map<Address, std::vector<Address>> directions;
  /// Indirect jumps, other than to an import, whose targets could not be found.
  std::set<Address> unresolved;
  /// Calls that cannot return.
  std::set<Address> final_calls;

  /// Where control can go next, whether or not that place was entered. A call goes on after itself.
  [[nodiscard]] std::vector<Address> successors(const Instruction& instruction) const;
};

/// The instruction at `address`; nothing outside code, and for `int3` filler.
std::optional<Instruction> code_at(const Image& image, Address address);

/// Follows branches, jumps (tail calls too) and jump tables from `entry`. It does not enter
/// `stops`, `int3` filler or undecodable bytes, and does not go on after a call that cannot return.
ControlFlow follow(const Image& image, Address entry, const std::set<Address>& stops = {});

/// The same without leaving `window`.
ControlFlow follow_within(const Image& image, Address entry, AddressRange window);

/// Where the bytes of a direct call occur in code, by the code that it goes to.
std::map<Address, std::vector<Address>> direct_calls(const Image& image);
/// Where the bytes of a direct call to `function` occur in code.
std::vector<Address> callers_of(const Image& image, Address function);

/// The import that a call or jump goes to, through its slot or a linker's thunk; else null.
const Import* import_reached(const Image& image, const Instruction& instruction);

}  // namespace doppel::emu
