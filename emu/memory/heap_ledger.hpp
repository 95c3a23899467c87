#pragma once

#include <functional>
#include <vector>

#include "doppel/guest/address.hpp"

namespace doppel::emu {

/// What the heap knows of one run, apart from the blocks in guest memory.
struct HeapLedger {
  /// The bytes of an object that existed before the run, or none if `address` starts no such
  /// object.
  std::function<std::uint32_t(Address)> size_of_object = [](Address) { return 0U; };
  std::uint32_t failing_request = 0;  ///< From 1. With 0, only a lack of room makes one fail.

  std::uint32_t requests = 0;
  std::vector<AddressRange> freed;  ///< Blocks and objects, in the order of freeing.

  [[nodiscard]] bool was_used() const { return requests != 0 || !freed.empty(); }
};

}  // namespace doppel::emu
