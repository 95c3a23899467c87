#include "harness/model/number_set.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "emu/support/format.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

template <class T, class... Base>
std::optional<T> parse_all(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
  return value;
}

}  // namespace

NumberSet::NumberSet(Type::Kind type_kind, std::uint32_t bytes, const Domain& domain,
                     std::string_view name)
    : kind(type_kind), size(bytes) {
  const long double least = number(bits_at(whole().low));
  const long double most = number(bits_at(whole().high));
  for (auto [low, high] : domain.intervals) {
    // one_of(0x80000000) for a signed field means those bits.
    if (low == high && kind == Type::Kind::signed_integer && low > most && low <= mask()) {
      low = high = number(bits_of(low));
    }
    if (low > high || low < least || high > most || std::isnan(low) || std::isnan(high)) {
      fail("the domain of {} goes from {} to {}, but its type holds {} to {}; fix the range", name,
           low, high, least, most);
    }
    usual.push_back({rank(bits_of(low)), rank(bits_of(high))});
  }
  unrestricted = usual.empty() || domain.only_mostly;
  if (usual.empty()) usual = {whole()};
  std::vector<Interval> sorted = unrestricted ? std::vector{whole()} : usual;
  std::ranges::sort(sorted);
  for (const Interval interval : sorted) {
    if (!allowed.empty() && interval.low - (interval.low > 0) <= allowed.back().high) {
      allowed.back().high = std::max(allowed.back().high, interval.high);
    } else {
      allowed.push_back(interval);
    }
  }
  simplest_ = bits_at(allowed[0].low);
  for (const Interval interval : allowed) {
    const std::uint64_t nearest = bits_at(std::clamp(rank(0), interval.low, interval.high));
    if (std::fabs(number(nearest)) <= std::fabs(number(simplest_))) simplest_ = nearest;
  }
}

NumberSet::Interval NumberSet::whole() const {
  if (is_float()) return {rank(bits_of(-HUGE_VALL)), rank(bits_of(HUGE_VALL))};
  return {0, kind == Type::Kind::boolean ? 1 : mask()};
}

std::uint64_t NumberSet::rank(std::uint64_t bits) const {
  const std::uint64_t sign = mask() / 2 + 1;
  if (is_float()) return (bits & sign) != 0 ? ~bits & mask() : bits | sign;
  return kind == Type::Kind::signed_integer ? bits ^ sign : bits;
}

std::uint64_t NumberSet::bits_at(std::uint64_t rank) const {
  const std::uint64_t sign = mask() / 2 + 1;
  if (is_float()) return (rank & sign) != 0 ? rank ^ sign : ~rank & mask();
  return kind == Type::Kind::signed_integer ? rank ^ sign : rank;
}

long double NumberSet::number(std::uint64_t bits) const {
  if (is_float()) {
    return size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                     : std::bit_cast<double>(bits);
  }
  if (kind != Type::Kind::signed_integer) return static_cast<long double>(bits);
  const std::uint32_t spare = 64 - 8 * size;
  return static_cast<long double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

std::uint64_t NumberSet::bits_of(long double number) const {
  if (is_float()) {
    return size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                     : std::bit_cast<std::uint64_t>(static_cast<double>(number));
  }
  // The general conversion below is a slow library call.
  if (std::fabs(number) < 0x1p63L) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(number)) & mask();
  }
  if (!(std::fabs(number) < 0x1p100L)) return 0;
  return static_cast<std::uint64_t>(static_cast<__int128_t>(number)) & mask();
}

bool NumberSet::contains(std::uint64_t bits) const {
  const std::uint64_t place = rank(bits);
  for (const auto& [low, high] : allowed) {
    if (place >= low && place <= high) return true;
  }
  return is_float() && unrestricted && bits == nan();
}

std::uint64_t NumberSet::fit(std::uint64_t bits) const {
  bits &= mask();
  if (contains(bits)) return bits;
  if (is_float() && unrestricted) return nan();
  const auto [low, high] = usual[bits % usual.size()];
  return bits_at(low + bits / usual.size() % (high - low + 1));
}

std::string NumberSet::format(std::uint64_t bits) const {
  const long double value = number(bits);
  if (is_float() && std::isnan(value)) return bits == nan() ? "nan" : fmt::format("0x{:X}", bits);
  if (is_float()) {
    return size == 4 ? fmt::to_string(static_cast<float>(value))
                     : fmt::to_string(static_cast<double>(value));
  }
  if (kind == Type::Kind::signed_integer) return fmt::to_string(static_cast<std::int64_t>(value));
  const bool hex = bits > 0xFFFF || (kind == Type::Kind::pointer && bits != 0);
  return hex ? fmt::format("0x{:X}", bits) : fmt::to_string(bits);
}

std::optional<std::uint64_t> NumberSet::parse(std::string_view spelling) const {
  const std::string lower = lower_case(spelling);
  std::string_view text = lower;
  if (kind == Type::Kind::boolean && (text == "true" || text == "false")) return text == "true";
  if (kind == Type::Kind::pointer && text == "null") return 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  if (is_float() && !text.starts_with("0x")) {
    if (text == "nan") return nan();
    if (size == 4) return parse_all<float>(text).transform(std::bit_cast<std::uint32_t, float>);
    return parse_all<double>(text).transform(std::bit_cast<std::uint64_t, double>);
  }
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const bool hex = text.starts_with("0x");
  const auto magnitude = parse_all<std::uint64_t>(text.substr(hex ? 2 : 0), hex ? 16 : 10);
  const bool is_signed = kind == Type::Kind::signed_integer;
  std::uint64_t limit = is_float() ? mask() : whole().high;
  if (is_signed && !hex) limit = mask() / 2;
  if (negative) limit = is_signed ? mask() / 2 + 1 : 0;
  if (!magnitude || *magnitude > limit) return {};
  return (negative ? -*magnitude : *magnitude) & mask();
}

}  // namespace doppel
