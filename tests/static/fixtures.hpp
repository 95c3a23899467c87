#pragma once

#include <gmock/gmock.h>

#include <string>

#include "emu/image/image.hpp"
#include "emu/support/format.hpp"

namespace doppel::emu {

inline std::string sample_path(std::string_view name) {
  return fmt::format("{}/{}", DOPPEL_SAMPLES, name);
}

/// "O0.dll", "O2.map", "Os.lldmap".
inline std::string fixture_path(std::string_view name) {
  return fmt::format("{}/tests/static/{}", DOPPEL_BINARY_DIR, name);
}

inline Image fixture(std::string_view level = "O2") {
  return Image::load(fixture_path(level) + ".dll");
}

/// The message of the Error that `action` throws.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace doppel::emu
