#include "emu/analysis/known_imports.hpp"

#include <charconv>

#include "emu/image/libraries.hpp"

// Call sites show most of this. The table is for what they get wrong: a call made while the
// arguments of another are being pushed, or one whose arguments are removed much later.

namespace doppel::emu {
namespace {

Prototype::Result result_of(const KnownFunction& function) {
  switch (function.result) {
    case KnownFunction::Result::eax: return Prototype::Result::eax;
    case KnownFunction::Result::edx_eax: return Prototype::Result::edx_eax;
    case KnownFunction::Result::st0: return Prototype::Result::st0;
    default: return Prototype::Result::none;
  }
}

ImportShape known_shape(const KnownFunction& function) {
  using enum KnownFunction::Passing;
  ImportShape shape{.pops = function.passing == stdcall,
                    .result = result_of(function),
                    .real_arguments = function.passing == cdecl && function.reals > 0,
                    .known = &function};
  if (!function.variadic) shape.dwords = function.dwords;
  if (function.passing == x87) shape.x87_arguments = static_cast<std::int32_t>(function.reals);
  return shape;
}

}  // namespace

ParameterUse ImportShape::use_of(std::uint32_t dword) const {
  const BufferArgument* buffer = known != nullptr ? known->buffer_at(dword) : nullptr;
  if (buffer == nullptr) return {.kind = ParameterUse::Kind::integer, .size = 4};
  const std::uint32_t size = std::max(buffer->fixed_count, 1U) * buffer->unit;
  ParameterUse use{.kind = ParameterUse::Kind::pointer,
                   .size = 4,
                   .read = buffer->read ? size : 0,
                   .written = buffer->written ? size : 0,
                   .certain = true};
  if (buffer->fixed_count == 0) use.element = static_cast<std::uint8_t>(buffer->unit);
  return use;
}

ImportShape shape_of(const Import& import) {
  if (const KnownFunction* function = find_known_function(import)) return known_shape(*function);
  const std::string_view name = import.name;
  // Member functions of the runtime's classes pop their arguments; their names are decorated.
  if (runtime_version(import.library) && !name.starts_with('?')) return {.pops = false};

  const std::string_view size = name.substr(name.rfind('@') + 1);
  std::uint32_t bytes = 0;
  if (name.starts_with('_') && name.contains('@') &&
      std::from_chars(size.begin(), size.end(), bytes).ptr == size.end() && bytes <= 256) {
    return {.pops = true, .dwords = bytes / 4};
  }
  if (is_system_library(import.library)) return {.pops = true};
  return {};
}

}  // namespace doppel::emu
