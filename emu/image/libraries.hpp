#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// The release of Microsoft's C runtime, as ten times the version of its Visual C++.
enum class RuntimeVersion : std::uint8_t {
  vc1 = 10,  ///< crtdll.dll
  vc2 = 20,
  vc4 = 40,
  vc6 = 60,  ///< msvcrt.dll, as Visual C++ 4.2 to 6 shipped it.
  vc2002 = 70,
  vc2003 = 71,
  vc2005 = 80,
  vc2008 = 90,
  vc2010 = 100,
  vc2012 = 110,
  vc2013 = 120,
  universal = 140,  ///< ucrtbase.dll, since Visual C++ 2015.
};

/// Which C runtime a DLL is, in its debug or release build. Nothing for any other DLL.
std::optional<RuntimeVersion> runtime_version(std::string_view library);

/// The runtime that is likely linked into an image: the one that came with its linker.
RuntimeVersion linked_runtime_version(const Image& image);

/// Whether a DLL is part of Windows.
bool is_system_library(std::string_view library);

/// Whether a DLL holds GCC's support for C++.
bool is_gcc_library(std::string_view library);

/// The name of a well-known function that `library` exports by ordinal, or an empty text.
std::string_view name_of_ordinal(std::string_view library, std::uint16_t ordinal);

}  // namespace doppel::emu
