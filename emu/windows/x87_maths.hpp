#pragma once

#include <cstdint>

/// The maths functions as Microsoft's runtime computes them with x87 instructions. They run on the
/// host's FPU, as those instructions do when the guest has them in its own code, so a function
/// gives the same bits whether it is imported or linked into the program.
///
/// The arguments must be finite and inside the function's domain. Each result is rounded to the
/// precision of the host's control word, where the instructions heed that.
namespace doppel::emu::x87 {

using Real = long double;

/// Gives the host's FPU a precision, with rounding to nearest, while it lives.
class WithPrecision {
 public:
  /// The values of the control word's precision field.
  static constexpr std::uint16_t mask = 0x300;
  static constexpr std::uint16_t of_float = 0;
  static constexpr std::uint16_t of_double = 0x200;
  static constexpr std::uint16_t extended = 0x300;

  explicit WithPrecision(std::uint16_t control);
  WithPrecision(const WithPrecision&) = delete;
  WithPrecision& operator=(const WithPrecision&) = delete;
  ~WithPrecision();

 private:
  std::uint16_t host_ = 0;
};

Real sin(Real x);
Real cos(Real x);
Real tan(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);
Real sqrt(Real x);
Real exp(Real x);
Real log(Real x);
Real log10(Real x);
Real pow(Real x, Real y);

// Visual C++ 4 and earlier take other steps, which round otherwise.
Real acos_of_vc4(Real x);
Real sqrt_of_vc4(Real x);
Real pow_of_vc4(Real x, Real y);

}  // namespace doppel::emu::x87
