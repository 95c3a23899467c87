#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/outcome.hpp"
#include "harness/model/types.hpp"

namespace doppel {

/// The first thing in which two outcomes differ.
struct Difference {
  enum class Kind : std::uint8_t { port_failed, way_out, call, result, memory, state };

  Kind kind{};
  std::string name;      ///< "result", "inside.x", "actor.z", "call 2", "way out", "port".
  std::string original;  ///< Each side's value, as a person reads it.
  std::string port;
  const Type* type = nullptr;  ///< If the value is a number or a pointer; then its bits follow.
  std::uint64_t original_bits = 0;
  std::uint64_t port_bits = 0;
  AddressRange memory;       ///< For `memory`.
  std::uint32_t offset = 0;  ///< In Outcome::result; or the index of the call.
  std::optional<std::uint32_t>
      word;  ///< For `call`: the argument dword, if the callee is the same.

  /// For `call`: it lies in bytes that the callee may not read after all.
  bool is_uncertain = false;

  /// Equal for differences that one mistake is taken to cause. It stays the same when the mistake
  /// moves to another element of an array, or to another call of a list.
  [[nodiscard]] std::string fault() const {
    if (kind == Kind::port_failed) return port;
    if (kind == Kind::call) return "call";
    std::string place = name.substr(0, name.find('+'));
    std::erase_if(place, [](char letter) { return letter >= '0' && letter <= '9'; });
    return place;
  }
};

/// One call, read back from Outcome::calls.
struct LoggedCall {
  std::uint32_t callee = 0;                              ///< An index in Routine::calls.
  std::vector<std::span<const std::uint8_t>> arguments;  ///< As logged, one for each parameter.
  std::string text;                                      ///< `play_sound(handle = 3, loop = 0)`.
};

}  // namespace doppel
