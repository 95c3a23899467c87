#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// An argument that points to memory which the function reads or writes.
struct BufferArgument {
  /// How far a function may reach through one pointer, in one call.
  struct Extent {
    std::optional<std::uint64_t> bytes;  ///< The most; nothing if no argument says.
    bool terminated = false;             ///< It stops after the first unit that is zero.
  };

  std::uint32_t dword = 0;  ///< Which dword of the arguments is the pointer. It may be null.
  bool read = false;
  bool written = false;
  std::uint32_t unit = 1;  ///< The bytes of one element: 2 for a wide character.
  bool is_text = false;
  bool terminated = false;
  std::uint32_t fixed_count = 0;          ///< Of units, where it is always the same.
  std::vector<std::uint32_t> counts;      ///< The dwords whose product is the number of units.
  bool minus_one_for_terminated = false;  ///< A count of -1 means "up to the terminator".

  [[nodiscard]] Extent extent(std::span<const std::uint32_t> arguments) const;
};

/// What is known of a function of the C runtime or of Windows. The models in emu/windows, the
/// search for code and the inference of prototypes all take their facts from here.
struct KnownFunction {
  enum class Family : std::uint8_t { c_runtime, windows };
  enum class Passing : std::uint8_t {
    cdecl,
    stdcall,
    x87,    ///< The arguments are on the x87 stack, and are popped: `_CIsin`, `_ftol`.
    sse,    ///< They are in XMM0 and XMM1: `_libm_sse2_sin_precise`.
    frame,  ///< It builds its caller's frame, so no convention describes it: `_EH_prolog`.
  };
  enum class Result : std::uint8_t { none, eax, edx_eax, st0, xmm0 };

  std::string name;
  Family family = Family::c_runtime;
  Passing passing = Passing::cdecl;
  Result result = Result::eax;
  std::uint32_t dwords = 0;  ///< Of the arguments on the stack, up to any "...".
  std::uint32_t reals = 0;   ///< How many of the first arguments are doubles, wherever they are.
  bool variadic = false;
  bool returns = true;
  std::vector<BufferArgument> buffers;

  [[nodiscard]] const BufferArgument* buffer_at(std::uint32_t dword) const;
};

/// The function that an import is, by name or by ordinal. Null if it is unknown, or if a DLL of
/// the program's own merely uses the same name.
const KnownFunction* find_known_function(const Import& import);
/// The function that a DLL exports under this name, or null.
const KnownFunction* find_known_function(std::string_view name);
/// The same for a linker's symbol, which has underscores and a size added: "_ExitProcess@4".
const KnownFunction* find_known_symbol(std::string_view symbol);

}  // namespace doppel::emu
