#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "emu/cpu/host_fpu.hpp"
#include "emu/support/format.hpp"
#include "emu/windows/models.hpp"
#include "emu/windows/x87_maths.hpp"

namespace doppel::emu {
namespace {

using x87::Real;
using x87::WithPrecision;
using enum RuntimeVersion;

/// What the x87 gives for an invalid operation, and the runtime for an argument out of its domain.
constexpr Real indefinite = -std::numeric_limits<Real>::quiet_NaN();

/// Microsoft's SSE2 code rounds once, a value that is this close to the ideal, in last bits.
constexpr double sse2_error = 0.125;

/// Which precision the x87 code of a function works in.
enum class Precision : std::uint8_t { of_double, of_caller, extended };
using enum Precision;

/// The operands of one call. For a function of one argument, `y` is 0.
struct Operands {
  Real x = 0;
  Real y = 0;
  RuntimeVersion version = universal;
  std::uint16_t precision = 0;  ///< That field of the caller's x87 control word.
};

struct MathsFunction {
  using Formula = Real (*)(Real, Real);

  Formula on_x87;
  Formula ideal;  ///< Right to about 63 bits, and as the standard says for special arguments.
  Precision precision;
  std::optional<RuntimeVersion> sse2_since;  ///< From then on, the runtime prefers SSE2 code.
  /// That code leaves larger angles to the x87, which reduces them with only 66 bits of pi.
  std::optional<Real> sse2_limit;
  /// Where Microsoft departs from the standard: this changes the operands, or gives the result.
  std::optional<RealResult> (*quirks)(Operands&) = nullptr;
  Formula on_x87_of_vc4 = on_x87;
};

template <Real (*Function)(Real)>
Real unary(Real x, Real /*unused*/) {
  return Function(x);
}

Real as_double(Real value) { return static_cast<double>(value); }

/// Some functions load a NaN in a way that mixes up its low bits, each version in its own way.
std::optional<RealResult> mixes_up_nans(Operands& in) {
  const auto has_low_bits = [](Real value) {
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    return std::isnan(value) && static_cast<std::uint32_t>(bits) != 0;
  };
  if (!has_low_bits(in.x) && !has_low_bits(in.y)) return {};
  return RealResult{in.x + in.y, indefinite};
}

bool is_beyond_x87(Real angle) { return std::isfinite(angle) && std::fabs(angle) >= 0x1p63L; }

std::optional<RealResult> sine_quirks(Operands& in) {
  if (in.version < vc6 && is_beyond_x87(in.x)) return RealResult{indefinite};
  return {};
}

std::optional<RealResult> tangent_quirks(Operands& in) {
  // Visual C++ 5 still loses such an angle; later builds of the same DLL do not.
  if (in.version == vc6 && is_beyond_x87(in.x)) return RealResult{x87::tan(in.x), indefinite};
  return sine_quirks(in);
}

std::optional<RealResult> arcsine_quirks(Operands& in) {
  if (in.version >= vc6 && std::fabs(as_double(in.x)) == 1) in.x = as_double(in.x);
  return {};
}

std::optional<RealResult> arctangent_quirks(Operands& in) {
  // At the ends of its range the SSE2 code finishes on the x87, and so in the caller's precision.
  const bool at_an_end = std::fabs(in.x) < 0x1p-20L || std::fabs(in.x) > 0x1p20L;
  if (in.version < vc2002 || in.precision != WithPrecision::of_float || !at_an_end) return {};
  return RealResult{as_double(std::atan(in.x)), static_cast<float>(std::atan(in.x))};
}

std::optional<RealResult> atan2_quirks(Operands& in) {
  if (in.x == 0 && in.y == 0 && in.version < vc4) return RealResult{indefinite};
  if (std::isinf(in.x) && std::isinf(in.y) && in.version < universal) return RealResult{indefinite};
  return mixes_up_nans(in);
}

std::optional<RealResult> fmod_quirks(Operands& in) {
  if (in.version < universal) {
    if (std::isinf(in.y) && !std::isnan(in.x)) return RealResult{indefinite};
    if (in.x == 0) in.x = 0;  // It loses the sign.
  }
  return mixes_up_nans(in);
}

std::optional<RealResult> pow_quirks(Operands& in) {
  if (in.version >= vc6) in.x = as_double(in.x);
  if (in.x == 0 && in.y == 0) return RealResult{1};
  if (std::fabs(in.x) == 1 && std::isinf(in.y) && in.version <= vc2008) {
    return RealResult{indefinite, in.version >= vc2005 ? std::optional(1.0L) : std::nullopt};
  }
  // Versions differ in whether 1 to the power of a NaN, or a NaN to the power of 0, is 1.
  if (std::isunordered(in.x, in.y) && (in.x == 1 || in.y == 0)) return RealResult{in.x + in.y, 1};
  return {};
}

constexpr MathsFunction sine{unary<x87::sin>, unary<sinl>, of_double, vc2005, 90112, sine_quirks};
constexpr MathsFunction cosine{unary<x87::cos>, unary<cosl>, of_double, vc2005, 90112, sine_quirks};
constexpr MathsFunction tangent{unary<x87::tan>, unary<tanl>, of_double,
                                vc2005,          12800,       tangent_quirks};
constexpr MathsFunction arcsine{unary<x87::asin>, unary<asinl>, of_caller,
                                vc2005,           {},           arcsine_quirks};
constexpr MathsFunction arccosine{unary<x87::acos>, unary<acosl>,           of_caller, vc2005, {},
                                  arcsine_quirks,   unary<x87::acos_of_vc4>};
constexpr MathsFunction arctangent{unary<x87::atan>, unary<atanl>, of_double,
                                   vc2002,           {},           arctangent_quirks};
constexpr MathsFunction square_root{unary<x87::sqrt>, unary<sqrtl>,           of_caller, {}, {},
                                    nullptr,          unary<x87::sqrt_of_vc4>};
constexpr MathsFunction exponential{unary<x87::exp>, unary<expl>, extended,
                                    vc2002,          {},          mixes_up_nans};
constexpr MathsFunction logarithm{unary<x87::log>, unary<logl>, of_double, vc2002};
constexpr MathsFunction logarithm10{unary<x87::log10>, unary<log10l>, of_double, vc2002};
constexpr MathsFunction angle{x87::atan2, atan2l, extended, {}, {}, atan2_quirks};
constexpr MathsFunction power{x87::pow, powl, of_caller, vc2002, {}, pow_quirks, x87::pow_of_vc4};
constexpr MathsFunction remainder_of{fmodl, fmodl, extended, {}, {}, fmod_quirks};

constexpr Inexact unusual_mode{"with a rounding mode or an SSE mode that is not the default"};
constexpr std::uint16_t default_x87_control = 0x027F;
constexpr std::uint16_t default_sse_control = 0x1F80;

bool masks_exceptions(const RealArguments& reals) { return (reals.x87_control & 0x3F) == 0x3F; }
bool rounds_to_nearest(const RealArguments& reals) { return (reals.x87_control & 0xC00) == 0; }

bool takes_sse2_path(const MathsFunction& function, const RuntimeCall& call) {
  const RealArguments& reals = *call.reals;
  const bool by_choice =
      function.sse2_since && call.version >= *function.sse2_since && masks_exceptions(reals);
  if (!reals.in_sse && !by_choice) return false;
  if (reals.sse_control != default_sse_control || !rounds_to_nearest(reals)) {
    throw unusual_mode;
  }
  return true;
}

Real run_on_x87(const MathsFunction& function, const Operands& in, std::uint16_t control) {
  if (in.version < vc6 || function.precision == extended) {
    const WithPrecision precision(WithPrecision::extended);
    return in.version < vc6 ? function.on_x87_of_vc4(in.x, in.y) : function.on_x87(in.x, in.y);
  }
  const WithPrecision precision(function.precision == of_caller ? control
                                                                : WithPrecision::of_double);
  const Real result = function.on_x87(in.x, in.y);
  // Under any other control word, the runtime hands an inexact result to its error handler, which
  // makes a double of it.
  return control == default_x87_control ? result : as_double(result);
}

/// So it does with a result outside the range of normal doubles. It may round that either way, and
/// the oldest handlers may lose the sign of a zero.
RealResult within_doubles(Real result, RuntimeVersion version) {
  const auto rounded = static_cast<double>(result);
  if (std::isnormal(rounded)) return {result};
  if (std::isfinite(rounded) && rounded != result && std::fabs(result) >= 0x1p-1076L) {
    return {rounded, std::nexttoward(rounded, result)};
  }
  if (version <= vc6 && rounded == 0 && std::signbit(rounded)) return {rounded, 0};
  return {rounded};
}

RealResult evaluate(const MathsFunction& function, const RuntimeCall& call) {
  const RealArguments& reals = *call.reals;
  const bool sse2 = takes_sse2_path(function, call);
  const auto operand = [&](Real value) {
    if (!sse2 && std::isnormal(value) && (std::isinf(as_double(value)) || as_double(value) == 0)) {
      throw Inexact{"with a number that no double can hold"};
    }
    return sse2 ? as_double(value) : value;
  };
  // The forms for SSE registers have none of the older quirks, in any version.
  Operands in{operand(reals.values[0]), operand(reals.values[1]),
              reals.in_sse ? universal : call.version,
              static_cast<std::uint16_t>(reals.in_sse ? WithPrecision::of_double
                                                      : reals.x87_control & WithPrecision::mask)};
  std::optional<RealResult> unusual = in.version < vc6 ? mixes_up_nans(in) : std::nullopt;
  if (!unusual && function.quirks != nullptr) unusual = function.quirks(in);
  if (unusual) return *unusual;

  if (std::isnan(in.x) && std::isnan(in.y)) return {in.x, -in.x};  // It may keep either.
  if (std::isunordered(in.x, in.y)) return {in.x + in.y};
  const Real ideal = function.ideal(in.x, in.y);
  if (std::isnan(ideal)) return {indefinite};
  const bool is_extreme = std::isinf(ideal) || ideal == 0;
  if (sse2 && (!function.sse2_limit || std::fabs(in.x) < *function.sse2_limit)) {
    return is_extreme ? RealResult{ideal} : nearest_double(ideal, sse2_error);
  }
  const bool needs_no_work = is_extreme || std::isinf(in.x) || std::isinf(in.y);
  const Real result = needs_no_work ? ideal : run_on_x87(function, in, reals.x87_control);
  return function.precision == of_double ? RealResult{result} : within_doubles(result, in.version);
}

RealResult compute(const MathsFunction& function, const RuntimeCall& call) {
  const WithPrecision for_host(WithPrecision::extended);
  const Real x = call.reals->values[0];
  const bool follows_rounding = call.version < vc6 || (std::isfinite(x) && as_double(x) != x);
  if (follows_rounding && !rounds_to_nearest(*call.reals)) throw unusual_mode;
  const RealResult result = evaluate(function, call);
  const bool is_error = !std::isnormal(static_cast<double>(result.value)) && result.value != 0;
  if (is_error && (!masks_exceptions(*call.reals) || !rounds_to_nearest(*call.reals))) {
    throw Inexact{
        "outside its domain or range, with a control word that changes what happens then"};
  }
  return result;
}

/// The form for /fp:fast has a NaN of its own for a negative base.
RealResult compute_fast_pow(const RuntimeCall& call) {
  const auto [x, y] = call.reals->values;
  const RealResult result = compute(power, call);
  const bool is_invalid = std::isnan(result.value) && !std::isunordered(x, y);
  return is_invalid ? RealResult{std::bit_cast<double>(0x7FF8000000000001ULL)} : result;
}

/// For functions whose result is a double that needs no rounding.
template <double (*Function)(double)>
RealResult exactly(const RuntimeCall& call) {
  const auto x = static_cast<double>(call.reals->values[0]);
  // Even `fabs` used to hand a NaN back as it came, and the oldest took an infinity for an error.
  if (std::isnan(x) && call.version < universal) return {x};
  if (std::isinf(x) && call.version < vc4) return {Function(x), indefinite};
  return {Function(x)};
}

template <std::signed_integral Integer>
std::uint64_t truncate(Real value) {
  constexpr Integer lowest = std::numeric_limits<Integer>::min();
  const Real whole = std::trunc(value);
  const bool fits = whole >= lowest && whole < -static_cast<Real>(lowest);
  return static_cast<std::uint64_t>(fits ? static_cast<Integer>(whole) : lowest);
}

template <const MathsFunction& Function>
void add_forms(Models& models, std::string_view name) {
  models.add(fmt::format("{0} _CI{0} __libm_sse2_{0} _libm_sse2_{0}_precise", name),
             [](const RuntimeCall& call) { return compute(Function, call); });
}

}  // namespace

RealResult nearest_double(Real ideal, double error) {
  const int exponent = std::max(std::ilogb(ideal), std::numeric_limits<double>::min_exponent - 1);
  const Real margin = std::ldexp(Real{error}, exponent - std::numeric_limits<double>::digits + 1);
  const Real nearest = as_double(ideal);
  const Real other = as_double(ideal > nearest ? ideal + margin : ideal - margin);
  return {nearest, other == nearest ? std::nullopt : std::optional(other)};
}

void add_maths_models(Models& models) {
  using Call = const RuntimeCall&;
  add_forms<sine>(models, "sin");
  add_forms<cosine>(models, "cos");
  add_forms<tangent>(models, "tan");
  add_forms<arcsine>(models, "asin");
  add_forms<arccosine>(models, "acos");
  add_forms<arctangent>(models, "atan");
  models.add("sqrt _CIsqrt", [](Call call) { return compute(square_root, call); });
  models.add("_libm_sse2_sqrt_precise", exactly<std::sqrt>);
  add_forms<exponential>(models, "exp");
  add_forms<logarithm>(models, "log");
  add_forms<logarithm10>(models, "log10");
  add_forms<angle>(models, "atan2");
  models.add("pow _CIpow _libm_sse2_pow_precise", [](Call call) { return compute(power, call); });
  models.add("__libm_sse2_pow", compute_fast_pow);
  add_forms<remainder_of>(models, "fmod");
  models.add("floor", exactly<std::floor>);
  models.add("ceil", exactly<std::ceil>);
  models.add("round", exactly<std::round>);
  models.add("trunc", exactly<std::trunc>);
  models.add("fabs", exactly<std::fabs>);
  models.add("_isnan",
             [](Call call) -> std::uint64_t { return std::isnan(call.reals->values[0]); });
  models.add("_finite",
             [](Call call) -> std::uint64_t { return std::isfinite(call.reals->values[0]); });
  models.add("_ftol _ftol2",
             [](Call call) { return truncate<std::int64_t>(call.reals->values[0]); });
  models.add("_ftol2_sse", [](Call call) {
    double rounded = 0;
    store_x87(call.reals->values[0], call.reals->x87_control, sizeof rounded,
              reinterpret_cast<std::uint8_t*>(&rounded));
    return truncate<std::int32_t>(rounded);
  });
}

}  // namespace doppel::emu
