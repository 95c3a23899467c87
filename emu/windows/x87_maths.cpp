#include "emu/windows/x87_maths.hpp"

#include <cmath>
#include <numbers>

#include "doppel/guest/x87.hpp"

// Every operation that rounds is volatile assembly, so that the compiler can neither fold it nor
// move it across a change of the control word.

namespace doppel::emu::x87 {
namespace {

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real log10_of_2 = 0.301029995663981195213738894724493027L;

Real add(Real x, Real y) {
  asm volatile("fadd %%st(1), %%st" : "+t"(x) : "u"(y));
  return x;
}
Real multiply(Real x, Real y) {
  asm volatile("fmul %%st(1), %%st" : "+t"(x) : "u"(y));
  return x;
}
Real divide(Real x, Real y) {
  asm volatile("fdiv %%st(1), %%st" : "+t"(x) : "u"(y));
  return x;
}
Real nearest_whole(Real x) {
  asm volatile("frndint" : "+t"(x));
  return x;
}
/// x * 2^whole
Real scale(Real x, Real whole) {
  asm volatile("fscale" : "+t"(x) : "u"(whole));
  return x;
}
/// 2^fraction
Real power_of_two(Real fraction) {
  asm volatile("f2xm1" : "+t"(fraction));
  return add(fraction, 1);
}
Real times_log2(Real factor, Real x) {
  asm volatile("fyl2x" : "+t"(x) : "u"(factor) : "st(1)");
  return x;
}
Real angle_of(Real y, Real x) {
  asm volatile("fpatan" : "+t"(x) : "u"(y) : "st(1)");
  return x;
}

/// `fsin` and its kin take less than 2^63, so the runtime first takes whole turns off the rest.
Real within_reach(Real angle) {
  return std::fabs(angle) < 0x1p63L ? angle : std::remainder(angle, pi * 0x1p62L);
}

/// 2^exponent, by way of a reciprocal if the exponent's fraction is negative.
Real symmetric_power_of_two(Real exponent) {
  const Real whole = nearest_whole(exponent);
  const Real fraction = add(exponent, -whole);
  const Real power = power_of_two(std::fabs(fraction));
  return scale(fraction < 0 ? divide(1, power) : power, whole);
}

Real with_sign_of_power(Real magnitude, Real x, Real y) {
  return x < 0 && std::fmod(y, 2.0L) != 0 ? -magnitude : magnitude;
}

Real other_leg(Real x) { return sqrt(multiply(add(1, x), add(1, -x))); }

}  // namespace

WithPrecision::WithPrecision(std::uint16_t control) {
  constexpr std::uint16_t nearest_and_masked = 0x7F;
  const std::uint16_t wanted = (control & mask) | nearest_and_masked;
  asm volatile("fnstcw %0\n\tfldcw %1" : "+m"(host_) : "m"(wanted) : "memory");
}

WithPrecision::~WithPrecision() { asm volatile("fnclex\n\tfldcw %0" : : "m"(host_) : "memory"); }

Real sin(Real x) { return fsin(within_reach(x)); }
Real cos(Real x) { return fcos(within_reach(x)); }
Real tan(Real x) { return fptan(within_reach(x)); }
Real asin(Real x) { return angle_of(x, other_leg(x)); }
Real acos(Real x) { return angle_of(other_leg(x), x); }
Real atan(Real x) { return angle_of(x, 1); }

Real atan2(Real y, Real x) {
  const Real acute = angle_of(std::fabs(y), std::fabs(x));
  return std::copysign(std::signbit(x) ? add(pi, -acute) : acute, y);
}

Real sqrt(Real x) {
  asm volatile("fsqrt" : "+t"(x));
  return x;
}

Real exp(Real x) { return symmetric_power_of_two(multiply(x, std::numbers::log2e_v<Real>)); }

Real log(Real x) { return times_log2(std::numbers::ln2_v<Real>, x); }
Real log10(Real x) { return times_log2(log10_of_2, x); }

Real pow(Real x, Real y) {
  const Real exponent = times_log2(y, std::fabs(x));
  const Real whole = nearest_whole(exponent);
  return with_sign_of_power(scale(power_of_two(add(exponent, -whole)), whole), x, y);
}

Real acos_of_vc4(Real x) { return atan2(other_leg(x), x); }

Real sqrt_of_vc4(Real x) {
  const WithPrecision precision(WithPrecision::of_double);
  return sqrt(x);
}

Real pow_of_vc4(Real x, Real y) {
  return with_sign_of_power(symmetric_power_of_two(times_log2(y, std::fabs(x))), x, y);
}

}  // namespace doppel::emu::x87
