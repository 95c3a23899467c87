#pragma once

#include <string>
#include <string_view>

namespace doppel::emu {

/// A linker's symbol as its source spells it: "_tick@4" is "tick", and both "?move@Actor@@QAEXH@Z"
/// and "__ZN5Actor4moveEi" are "Actor::move". One that cannot be read stays as it is.
std::string plain_name(std::string_view symbol);

/// The name in what a linker has demangled itself: "public: int __thiscall Actor::move(int)".
std::string declared_name(std::string_view declaration);

}  // namespace doppel::emu
