#pragma once

#include <cstdint>

#include "tests/cpu/rig.hpp"

namespace doppel::emu {

/// The host's CPU in 32-bit mode, with the two pages of a Rig at the same addresses. It is only
/// ever given code that these tests wrote.
class HostCpu {
 public:
  HostCpu();
  HostCpu(const HostCpu&) = delete;
  HostCpu& operator=(const HostCpu&) = delete;
  ~HostCpu();

  /// False where the kernel or a sandbox does not allow 32-bit code.
  [[nodiscard]] bool is_usable() const { return usable_; }
  [[nodiscard]] static std::uint8_t* at(Address address);
  /// Calls the code at `Rig::entry`, which may change any register. Returns 0, or the signal that
  /// ended it.
  static std::int32_t call();

 private:
  bool usable_ = false;
};

}  // namespace doppel::emu
