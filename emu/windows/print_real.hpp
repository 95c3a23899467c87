#pragma once

#include <cstdint>
#include <string>

namespace doppel::emu {

/// How a runtime turns a double into text.
struct RealStyle {
  /// Before the universal runtime: 17 digits and then zeros, "1.#INF", and "e+005".
  bool is_legacy = true;
  /// Whether an exact tie goes away from zero. If not, it depends on the version of Windows.
  bool rounds_ties_up = true;
};

/// One of printf's conversions `e`, `f` and `g`, of the magnitude of `value`. Throws Inexact.
std::string print_real(double value, char conversion, std::int32_t precision, bool keeps_point,
                       RealStyle style);

}  // namespace doppel::emu
