#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "doppel/guest/address.hpp"

namespace doppel::emu {

/// Why a machine is no longer running.
struct Stop {
  enum class Kind : std::uint8_t {
    returned,     ///< To the return thunk.
    intercepted,  ///< At an address given to `intercept`, whose tag is `tag`.
    read_fault,   ///< `page` is the page of the access, for all three faults.
    write_fault,
    fetch_fault,
    exception,  ///< `tag` is the vector: a divide error, an invalid or privileged instruction.
    out_of_budget,
    missing_code,   ///< An int3: the filler for bytes that nobody knows.
    unsupported,    ///< An instruction that doppel does not run. `tag` is a `Reason`.
    changed_code,   ///< The guest wrote over code that it runs.
    unknown_import  ///< Called, or read as data. `tag` is its index in the image.
  };

  enum class Reason : std::uint8_t {
    varies,   ///< Its result differs between CPUs or runs.
    inexact,  ///< It is not known to run as on hardware.
    mode,     ///< It has set a mode in which other instructions would not.
    undecodable,
  };

  // The tags of exceptions.
  static constexpr std::uint32_t divide_error = 0;
  static constexpr std::uint32_t breakpoint = 3;
  static constexpr std::uint32_t invalid_opcode = 6;
  static constexpr std::uint32_t general_protection = 13;
  /// Hardware reports this as general protection too; it is no vector.
  static constexpr std::uint32_t misaligned = 0x100;

  Kind kind = Kind::returned;
  std::uint32_t tag = 0;
  Address at;
  Address page;
  std::array<char, 16> mnemonic{};  ///< Of an unsupported instruction, ending in a null.
  /// If set, what `describe` says. It lasts as long as the process.
  const char* reason = nullptr;
};

/// What happened, to follow "the original": "read unmapped memory near 0x0, at 0x401003".
std::string describe(const Stop& stop);

}  // namespace doppel::emu
