#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "emu/windows/characters.hpp"
#include "emu/windows/guest_text.hpp"
#include "emu/windows/models.hpp"
#include "emu/windows/x87_maths.hpp"

namespace doppel::emu {
namespace {

/// Reads a number from the start of a string, and no more of the string than it must.
class NumberScanner {
 public:
  NumberScanner(const RuntimeCall& call, Address text) : call_(call), start_(text), at_(text) {
    while (is_space(current())) advance();
    negative_ = current() == '-';
    if (negative_ || current() == '+') advance();
  }

  [[nodiscard]] bool negative() const { return negative_; }
  [[nodiscard]] Address position() const { return at_; }
  [[nodiscard]] std::uint32_t current() const { return to_lower(call_.peek<std::uint8_t>(at_)); }
  void advance() { at_ = at_ + 1; }
  bool take(std::string_view choices) {
    const bool found = choices.contains(static_cast<char>(current()));
    if (found) advance();
    return found;
  }
  std::optional<std::uint32_t> take_digit(std::uint32_t base) {
    const std::size_t digit = std::string_view("0123456789abcdefghijklmnopqrstuvwxyz", base)
                                  .find(static_cast<char>(current()));
    if (digit == std::string_view::npos) return {};
    advance();
    return static_cast<std::uint32_t>(digit);
  }
  /// Puts what was looked at in the trace, and stores `end` through `out` unless that is null.
  void finish(Address out, Address end) const {
    call_.read(start_, at_ - start_ + 1);
    if (out) call_.put(out, end);
  }

 private:
  const RuntimeCall& call_;
  Address start_;
  Address at_;
  bool negative_ = false;
};

/// `strtol` and its kin, which give the nearest value of their type if the number is too large.
template <std::integral Integer>
std::uint64_t parse_saturating(const RuntimeCall& call, std::uint32_t base, Address end_out) {
  if (base == 1 || base > 36) throw Inexact{"with a base that is not 0, or 2 to 36"};
  NumberScanner scanner(call, call.pointer(0));
  Address end = call.pointer(0);
  if ((base == 0 || base == 16) && scanner.take("0")) {
    // Microsoft takes "0x" without a digit for no number at all.
    if (scanner.take("x")) {
      base = 16;
    } else {
      end = scanner.position();
      if (base == 0) base = 8;
    }
  }
  if (base == 0) base = 10;

  std::uint64_t limit = std::numeric_limits<Integer>::max();
  if (std::is_signed_v<Integer> && scanner.negative()) ++limit;
  std::uint64_t magnitude = 0;
  bool overflowed = false;
  while (const std::optional<std::uint32_t> digit = scanner.take_digit(base)) {
    overflowed |= magnitude > (limit - *digit) / base;
    magnitude = overflowed ? limit : magnitude * base + *digit;
    end = scanner.position();
  }
  scanner.finish(end_out, end);
  if (overflowed && std::is_unsigned_v<Integer>) {
    return scanner.negative() && call.version < RuntimeVersion::universal ? 1 : limit;
  }
  return scanner.negative() ? 0 - magnitude : magnitude;
}

/// `atoi` wrapped around until Visual C++ 2005 made it a call to `strtol`.
template <std::integral Integer>
std::uint64_t parse_decimal(const RuntimeCall& call) {
  if (call.version >= RuntimeVersion::vc2005) return parse_saturating<Integer>(call, 10, {});
  NumberScanner scanner(call, call.pointer(0));
  std::uint64_t magnitude = 0;
  while (const auto digit = scanner.take_digit(10)) magnitude = magnitude * 10 + *digit;
  scanner.finish({}, {});
  return scanner.negative() ? 0 - magnitude : magnitude;
}

RealResult parse_real(const RuntimeCall& call, Address end_out) {
  const bool is_universal = call.version == RuntimeVersion::universal;
  NumberScanner scanner(call, call.pointer(0));
  std::string number;
  const auto take_digits = [&] {
    const std::size_t before = number.size();
    while (const auto digit = scanner.take_digit(10)) number += static_cast<char>('0' + *digit);
    return number.size() > before;
  };
  bool has_digits = take_digits();
  if (is_universal) {
    const bool named = !has_digits && (scanner.take("i") ? scanner.take("n")
                                                         : scanner.take("n") && scanner.take("a"));
    if (named || (number == "0" && scanner.take("x"))) {
      throw Inexact{"on what may be an infinity, a NaN or a hexadecimal number"};
    }
  }
  if (scanner.take(".")) {
    number += '.';
    has_digits |= take_digits();
  }
  Address end = has_digits ? scanner.position() : call.pointer(0);
  if (has_digits && scanner.take(is_universal ? "e" : "ed")) {
    number += scanner.current() == '-' ? "e-" : "e";
    scanner.take("+-");
    if (take_digits()) end = scanner.position();
  }
  scanner.finish(end_out, end);
  if (!has_digits) return {0};

  const x87::WithPrecision extended(x87::WithPrecision::extended);
  if (scanner.negative()) number.insert(0, "-");
  // The host's locale is "C", since nothing here calls setlocale.
  if (is_universal) return {std::strtod(number.c_str(), nullptr)};
  const long double value = std::strtold(number.c_str(), nullptr);
  const bool is_zero = number.find_first_of("123456789") >= number.find('e');
  if (is_zero || std::isinf(value)) return {value};
  if (std::fabs(value) < std::numeric_limits<double>::min()) {
    if (value == 0 && !scanner.negative()) return {0};
    return {static_cast<double>(value), 0};  // Some of these become zero.
  }
  // Earlier runtimes work with 80 bits, and so may round a number that is nearly a tie either way.
  return nearest_double(value, 0.002);
}

template <class Char, bool IsSigned>
std::uint64_t number_to_text(const RuntimeCall& call) {
  const std::uint32_t base = call.words[2];
  if (base < 2 || base > 36) throw Inexact{"with a base that is not 2 to 36"};
  if (sizeof(Char) == 2 && call.version < RuntimeVersion::vc6) {
    throw Inexact{"of a runtime in which it is broken"};
  }
  // Only decimal numbers get a sign.
  const std::int64_t number = IsSigned && base == 10
                                  ? std::int64_t{static_cast<std::int32_t>(call.words[0])}
                                  : call.words[0];
  std::array<char, 40> digits{};
  char* const end = std::to_chars(digits.begin(), digits.end(), number, static_cast<int>(base)).ptr;
  write_text(call, call.pointer(1), std::basic_string<Char>(digits.data(), end));
  return call.words[1];
}

std::uint64_t quotient_and_remainder(const RuntimeCall& call) {
  const auto dividend = static_cast<std::int32_t>(call.words[0]);
  const auto divisor = static_cast<std::int32_t>(call.words[1]);
  if (divisor == 0 || (divisor == -1 && dividend == std::numeric_limits<std::int32_t>::min())) {
    throw DivideError{};
  }
  return std::bit_cast<std::uint64_t>(std::array{dividend / divisor, dividend % divisor});
}

}  // namespace

void add_number_models(Models& models) {
  using Call = const RuntimeCall&;
  models.add("atoi atol", parse_decimal<std::int32_t>);
  models.add("_atoi64", parse_decimal<std::int64_t>);
  models.add("strtol", [](Call call) {
    return parse_saturating<std::int32_t>(call, call.words[2], call.pointer(1));
  });
  models.add("strtoul", [](Call call) {
    return parse_saturating<std::uint32_t>(call, call.words[2], call.pointer(1));
  });
  models.add("atof", [](Call call) { return parse_real(call, {}); });
  models.add("strtod", [](Call call) { return parse_real(call, call.pointer(1)); });
  models.add("_itoa _ltoa", number_to_text<char8_t, true>);
  models.add("_ultoa", number_to_text<char8_t, false>);
  models.add("_itow _ltow", number_to_text<char16_t, true>);
  models.add("_ultow", number_to_text<char16_t, false>);
  models.add("div ldiv", quotient_and_remainder);
  models.add("abs labs", [](Call call) -> std::uint64_t {
    return call.words[0] >> 31 != 0 ? 0U - call.words[0] : call.words[0];
  });
  models.add("_rotl _lrotl", [](Call call) -> std::uint64_t {
    return std::rotl(call.words[0], static_cast<int>(call.words[1] % 32));
  });
  models.add("_rotr _lrotr", [](Call call) -> std::uint64_t {
    return std::rotr(call.words[0], static_cast<int>(call.words[1] % 32));
  });
}

}  // namespace doppel::emu
