#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "emu/image/libraries.hpp"
#include "emu/memory/memory.hpp"
#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// Thrown by a model that cannot tell what the real function would do. The case is inconclusive.
struct Inexact {
  const char* reason;  ///< A literal, to follow "called NAME": "with a null format".
};

/// Thrown by a model where the real function would have a divide error.
struct DivideError {};

/// The floating-point arguments of a call, with all their bits, and the modes that it is made in.
struct RealArguments {
  std::array<long double, 2> values{};
  std::uint16_t x87_control = 0x027F;
  std::uint16_t sse_control = 0x1F80;
  bool in_sse = false;  ///< They came in SSE registers.
};

struct RealResult {
  long double value = 0;
  /// Set if the model cannot tell whether the real function gives `value` or this.
  std::optional<long double> other;
};

/// One call to a model: its arguments, as dwords, and the memory it works on. A model reaches
/// memory through these members, which put the access in the trace and throw BadAccess.
struct RuntimeCall {
  Memory& memory;
  const Arena& arena;
  const std::uint32_t* words = nullptr;
  Trace* trace = nullptr;  ///< If set, its last step stands for this call.
  RuntimeVersion version = RuntimeVersion::universal;
  Address rest;                          ///< Where the arguments for a "..." start.
  const RealArguments* reals = nullptr;  ///< Set if the function takes any.

  [[nodiscard]] Address pointer(std::size_t index) const { return Address{words[index]}; }

  std::span<const std::uint8_t> read(Address address, std::uint32_t size) const {
    const std::span<const std::uint8_t> bytes = memory.for_reading(address, size);
    if (trace != nullptr) [[unlikely]] {
      note(address, size, false);
    }
    return bytes;
  }
  void write(Address address, const void* bytes, std::uint32_t size) const {
    if (size == 0) return;
    std::memmove(memory.for_writing(address, size).data(), bytes, size);
    if (trace != nullptr) [[unlikely]] {
      note(address, size, true);
    }
  }
  void fill(Address address, std::uint32_t byte, std::uint32_t size) const {
    std::ranges::fill(memory.for_writing(address, size), static_cast<std::uint8_t>(byte));
    if (trace != nullptr) [[unlikely]] {
      note(address, size, true);
    }
  }
  void copy(Address to, Address from, std::uint32_t size) const {
    write(to, read(from, size).data(), size);
  }

  template <class T = std::uint32_t>
  [[nodiscard]] T get(Address address) const {
    T value;
    std::memcpy(&value, read(address, sizeof value).data(), sizeof value);
    return value;
  }
  template <class T>
  void put(Address address, const T& value) const {
    write(address, &value, sizeof value);
  }
  /// `get`, but left out of the trace: for a scan, which then reads what it covered as one range.
  template <class T>
  [[nodiscard]] T peek(Address address) const {
    T value;
    std::memcpy(&value, memory.for_reading(address, sizeof value).data(), sizeof value);
    return value;
  }

 private:
  void note(Address address, std::uint32_t size, bool is_write) const {
    if (size == 0) return;
    Access access{{address, address + size}, is_write};
    std::memcpy(&access.value, memory.at(address), std::min(size, 8U));
    trace->add_access(access);
  }
};

}  // namespace doppel::emu
