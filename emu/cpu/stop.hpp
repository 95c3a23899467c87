#pragma once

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
    unsupported,    ///< An instruction whose result differs between machines or runs.
    changed_code,   ///< The guest wrote over code that it runs.
    unknown_import  ///< Called, or read as data. `tag` is its index in the image.
  };

  Kind kind = Kind::returned;
  std::uint32_t tag = 0;
  Address at;
  Address page;
};

/// What happened, to follow "the original": "read unmapped memory near 0x0, at 0x401003".
std::string describe(const Stop& stop);

}  // namespace doppel::emu
