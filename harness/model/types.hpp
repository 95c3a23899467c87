#pragma once

/// Questions about described types.

#include <cstdint>
#include <string>
#include <vector>

#include "doppel/internal/function.hpp"
#include "emu/call/layout.hpp"

namespace doppel {

using internal::NativeWord;
using internal::Parameter;
using internal::Type;

/// The smallest named part of a value that holds some byte.
struct Part {
  std::string path;            ///< ".position.x", "[3]", ".head+0x10".
  const Type* type = nullptr;  ///< Null for padding.
  std::uint32_t offset = 0;
  std::uint32_t size = 1;
};

Part part_at(const Type& type, std::uint32_t offset);

/// A byte for each of the type's: 0 for padding, 0xFF otherwise. Empty if it has no padding.
std::vector<std::uint8_t> padding_mask(const Type& type);

/// A scalar as a person reads it; anything else in hex.
std::string format_value(const Type& type, const std::uint8_t* bytes);

/// Whether a struct, or anything in it, has a constructor.
bool has_constructor(const Type& type);
emu::Shape shape_of(const Parameter& parameter);
/// A span is two arguments: its address, then its count.
emu::CallLayout lay_out(const Convention& convention, const internal::Signature& signature);

}  // namespace doppel
