#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emu/decode/instruction.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// An access at a fixed offset from a pointer.
struct Member {
  std::uint8_t size = 0;
  bool real = false;
  std::uint32_t pointee_size = 0;  ///< If it is used as a pointer, how far that is accessed.
};

/// How a function uses one incoming value.
struct ParameterUse {
  enum class Kind : std::uint8_t { unused, integer, real, pointer, function };

  Kind kind = Kind::unused;
  std::optional<Register> reg;  ///< Without one, it is on the stack.
  std::uint8_t size = 0;        ///< 1, 2 or 4 bytes; 8 for a double.
  bool zero_extended = false;   ///< Of a narrow integer.
  std::uint32_t read = 0;       ///< How many bytes from a pointer on are read at fixed offsets.
  std::uint32_t written = 0;
  std::map<std::uint32_t, Member> members;  ///< By offset. They may overlap.
  std::uint8_t element = 0;  ///< If it is indexed or walked, the smallest such access.
  bool certain = false;  ///< The kind follows from an access; integers may be pointers passed on.
};

/// What the code of a function, and of its callers and callees, shows of its declaration.
struct Prototype {
  enum class CallStyle : std::uint8_t { cdecl, stdcall, thiscall, fastcall, registers };
  enum class Result : std::uint8_t { none, al, eax, edx_eax, st0 };

  CallStyle convention{};
  std::vector<ParameterUse> parameters;  ///< Registers first. A 64-bit integer counts as two.
  std::uint32_t popped = 0;              ///< Bytes of arguments that the function removes.
  bool variadic = false;                 ///< More arguments may follow the parameters.
  Result result{};
  bool convention_certain = false;
  bool count_certain = false;
  bool result_certain = false;
  std::vector<std::string> notes;  ///< What a person should look at, a sentence each.
};

std::string_view name_of(Prototype::CallStyle convention);
std::string_view name_of(Prototype::Result result);
std::string_view name_of(ParameterUse::Kind kind);

/// What the callers of a function read of EAX and EDX before they overwrite them.
struct CallerUse {
  StateSet read = 0;
  StateSet tested = 0;         ///< Compared, which a mere copy of a narrow result is not.
  std::uint32_t ignoring = 0;  ///< How many plainly drop EAX.
  std::uint32_t sites = 0;
};

/// `sites` are direct calls.
CallerUse use_by_callers(const Image& image, std::span<const Address> sites);

class UsageAnalysis;
struct Usage;

Prototype function_prototype(UsageAnalysis& analysis, Address function);
/// From what is known of the import, or else from how `caller` calls it.
Prototype import_prototype(const Import& import, const Usage& caller);

}  // namespace doppel::emu
