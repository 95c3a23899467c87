#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace doppel::emu {

/// A linker's symbol as its source spells it: "_tick@4" is "tick", and both "?move@Actor@@QAEXH@Z"
/// and "__ZN5Actor4moveEi" are "Actor::move". One that cannot be read stays as it is.
std::string plain_name(std::string_view symbol);

/// The name in what a linker has demangled itself: "public: int __thiscall Actor::move(int)".
std::string declared_name(std::string_view declaration);

/// The bytes of the result that a symbol of Visual C++ declares: 0 for `void`. Nothing for other
/// symbols, and for a struct.
std::optional<std::uint32_t> declared_result_size(std::string_view symbol);

}  // namespace doppel::emu
