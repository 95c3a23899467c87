#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace doppel {

/// An integer, an enumerator or a float, as a binding writes it.
struct Number {
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  constexpr Number(T number) : value(static_cast<long double>(number)) {}

  long double value;  ///< Exact for every 64-bit integer and every double.
};

/// The values that an input may take. Made by the functions below.
struct Domain {
  enum class Extent : std::uint8_t { object, buffer, text };
  struct Interval {
    long double low, high;
  };

  std::vector<Interval> intervals;  ///< Of a number, or of a buffer's elements. Empty: any value.
  bool only_mostly = false;
  std::string length_of;
  Extent extent = Extent::object;
  std::uint32_t shortest = 0;
  std::uint32_t longest = 0;
  std::optional<bool> may_be_null;
  std::optional<std::uint32_t> depth;
  std::vector<std::string> targets;
  bool has_own_object = true;
  bool is_distinct = false;

  Domain();
  Domain(const Domain&);
  Domain& operator=(const Domain&);
  ~Domain();
};

/// From `low` to `high`, both included.
Domain range(Number low, Number high);
Domain one_of(std::initializer_list<Number> values);
template <class... Values>
Domain one_of(Values... values) {
  return one_of({Number(values)...});
}
/// Any value, but most often one from `usual`.
Domain mostly(const Domain& usual);

/// A pointer to between `shortest` and `longest` elements, each from `elements`.
Domain buffer(std::uint32_t shortest, std::uint32_t longest, const Domain& elements = {});
/// A pointer to between `shortest` and `longest` characters and a terminator.
Domain text(std::uint32_t shortest, std::uint32_t longest, const Domain& characters = {});
/// The number of elements in the buffer or text that the input `pointer` points to.
Domain length_of(const char* pointer);

Domain non_null();
Domain nullable();
Domain always_null();
/// A pointer to its own type that is followed `depth` times at most. By default, 3 or as often as
/// the original counts.
Domain chain(std::uint32_t depth);
/// A pointer to another input's object, to a global or to a callee.
Domain points_to(const char* name);
/// A pointer to its own object or to that of `name`.
Domain may_alias(const char* name);

/// A pointer whose object no other pointer shares, unless that one names it.
Domain distinct();

/// Both sets of values; or, for a pointer, both properties: `buffer(1, 9) | nullable()`.
Domain operator|(const Domain& left, const Domain& right);

}  // namespace doppel
