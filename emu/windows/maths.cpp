#include <array>
#include <bit>
#include <cmath>

#include "doppel/guest/x87.hpp"
#include "emu/windows/models.hpp"

namespace doppel::emu {
namespace {

double real(const RuntimeCall& call, std::size_t index) {
  return std::bit_cast<double>(std::array{call.words[2 * index], call.words[2 * index + 1]});
}

template <double (*Function)(double)>
std::uint64_t unary(const RuntimeCall& call) {
  return std::bit_cast<std::uint64_t>(Function(real(call, 0)));
}

template <double (*Function)(double, double)>
std::uint64_t binary(const RuntimeCall& call) {
  return std::bit_cast<std::uint64_t>(Function(real(call, 0), real(call, 1)));
}

}  // namespace

void add_maths_models(Models& models) {
  models.add("sin _CIsin", unary<std::sin>);
  models.add("cos _CIcos", unary<std::cos>);
  models.add("tan _CItan", unary<std::tan>);
  models.add("asin _CIasin", unary<std::asin>);
  models.add("acos _CIacos", unary<std::acos>);
  models.add("atan _CIatan", unary<std::atan>);
  models.add("sqrt _CIsqrt", unary<std::sqrt>);
  models.add("exp _CIexp", unary<std::exp>);
  models.add("log _CIlog", unary<std::log>);
  models.add("log10 _CIlog10", unary<std::log10>);
  models.add("floor", unary<std::floor>);
  models.add("ceil", unary<std::ceil>);
  models.add("round", unary<std::round>);
  models.add("trunc", unary<std::trunc>);
  models.add("fabs", unary<std::fabs>);
  models.add("atan2 _CIatan2", binary<std::atan2>);
  models.add("pow _CIpow", binary<std::pow>);
  models.add("fmod _CIfmod", binary<std::fmod>);
  models.add("_ftol _ftol2", [](const RuntimeCall& call) {
    return static_cast<std::uint64_t>(fisttp<std::int64_t>(real(call, 0)));
  });
  models.add("abs labs", [](const RuntimeCall& call) -> std::uint64_t {
    return call.words[0] >> 31 != 0 ? 0U - call.words[0] : call.words[0];
  });
}

}  // namespace doppel::emu
