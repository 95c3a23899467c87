#include "emu/windows/print_real.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "emu/support/format.hpp"
#include "emu/windows/runtime_call.hpp"

namespace doppel::emu {
namespace {

/// 0.DIGITS times ten to the power of `point`. Zeros follow the digits.
struct Decimal {
  std::string digits;
  std::int32_t point = 0;

  [[nodiscard]] char at(std::int32_t index) const {
    return index >= 0 && index < std::ssize(digits) ? digits[static_cast<std::size_t>(index)] : '0';
  }
  [[nodiscard]] std::string part(std::int32_t begin, std::int32_t end) const {
    std::string text;
    for (std::int32_t index = begin; index < end; ++index) text += at(index);
    return text;
  }
  /// Keeps `count` digits. The runtime does this to "1#INF" too, which is how "1.#J" comes about.
  [[nodiscard]] Decimal rounded(std::int32_t count, bool up) const {
    Decimal result{part(0, count), point};
    if (!up) return result;
    while (result.digits.ends_with('9')) result.digits.pop_back();
    if (result.digits.empty()) return {"1", point + 1};
    ++result.digits.back();
    return result;
  }
  [[nodiscard]] Decimal rounded(std::int32_t count, RealStyle style) const {
    if (!style.rounds_ties_up && at(count) == '5' && std::ssize(digits) == count + 1 &&
        at(count - 1) % 2 == 0) {
      throw Inexact{"on a tie, which Windows 10 rounded up until 2020 and to even since"};
    }
    return rounded(count, at(count) >= '5');
  }
};

Decimal exact_decimal(double magnitude) {
  if (magnitude == 0) return {"", 1};
  // No double has more than 767 significant digits.
  const std::string text = fmt::format("{:.766e}", magnitude);
  const std::size_t exponent = text.find('e');
  Decimal decimal{text[0] + text.substr(2, exponent - 2), std::stoi(text.substr(exponent + 1)) + 1};
  decimal.digits.erase(decimal.digits.find_last_not_of('0') + 1);
  return decimal;
}

/// `names` are for an infinity, the x87's indefinite, a quiet NaN and a signalling one.
std::string name_special(double value, const std::array<const char*, 4>& names) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (std::isinf(value)) return names[0];
  if (bits == 0xFFF8000000000000) return names[1];
  return names[(bits >> 51 & 1) != 0 ? 2 : 3];
}

std::string lay_out_digits(Decimal number, char conversion, std::int32_t precision,
                           bool keeps_point, RealStyle style) {
  const bool trims_zeros = conversion == 'g' && !keeps_point;
  if (conversion == 'g') {
    precision = std::max(precision, 1);
    number = number.rounded(precision, style);
    conversion = number.point < -3 || number.point > precision ? 'e' : 'f';
    precision -= conversion == 'e' ? 1 : number.point;
  }
  number = number.rounded(precision + (conversion == 'e' ? 1 : number.point), style);
  const std::int32_t point = conversion == 'e' ? 1 : number.point;
  std::string fraction = number.part(point, point + precision);
  if (trims_zeros) fraction.erase(fraction.find_last_not_of('0') + 1);
  std::string text = point > 0 ? number.part(0, point) : "0";
  if (!fraction.empty() || keeps_point) text += '.' + fraction;
  if (conversion == 'e') text += fmt::format("e{:+0{}}", number.point - 1, style.is_legacy ? 4 : 3);
  return text;
}

}  // namespace

std::string print_real(double value, char conversion, std::int32_t precision, bool keeps_point,
                       RealStyle style) {
  const auto print = [&](const Decimal& number) {
    return lay_out_digits(number, conversion, precision, keeps_point, style);
  };
  if (!std::isfinite(value)) {
    return style.is_legacy ? print({name_special(value, {"1#INF", "1#IND", "1#QNAN", "1#SNAN"}), 1})
                           : name_special(value, {"inf", "nan(ind)", "nan", "nan(snan)"});
  }
  if (value == 0 && conversion == 'g' && keeps_point) {
    throw Inexact{"with %#g for zero, whose digits differ between versions"};
  }
  const Decimal exact = exact_decimal(std::fabs(value));
  if (!style.is_legacy) return print(exact);

  // The runtime finds its digits with 80-bit arithmetic, so a near tie may go either way.
  constexpr std::int32_t kept = 17;
  std::string text = print(exact.rounded(kept, style));
  const std::string rest = exact.part(kept, kept + 4);
  if ((rest == "4999" || rest == "5000") && text != print(exact.rounded(kept, rest == "4999"))) {
    throw Inexact{"on a number whose 17th digit is too close to a tie to be sure of"};
  }
  return text;
}

}  // namespace doppel::emu
