#pragma once

#include <cstdint>
#include <vector>

#include "emu/analysis/prototype.hpp"

namespace doppel::emu {

/// A run of writable image data that a function uses.
struct GlobalUse {
  Address address;
  std::uint32_t size = 0;  ///< 0 if only its address is taken.
  bool read = false;
  bool written = false;
  bool indexed = false;  ///< The size is then that of an element.
  bool real = false;
};

struct CalleeOutline {
  Address address;  ///< For an import, its slot.
  const Import* import = nullptr;
  Prototype prototype;
  /// It builds or checks the caller's frame, so it cannot be stubbed.
  bool compiler_helper = false;
};

struct FunctionOutline {
  Address address;
  Prototype prototype;
  std::vector<GlobalUse> globals;  ///< Those of the function itself, not of its callees.
  std::vector<CalleeOutline> callees;
};

/// Infers all of this from the code alone. Throws Error if there is no code at the address.
FunctionOutline outline(const Image& image, Address function);

}  // namespace doppel::emu
