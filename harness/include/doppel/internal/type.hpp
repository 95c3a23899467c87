#pragma once

/// Turns C++ types into plain descriptions, so that all the work on them is compiled once.

#include <array>

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "doppel/guest/layout.hpp"
#include "doppel/internal/compiler.hpp"

// It must follow compiler.hpp.
#include <boost/pfr/core_name.hpp>

namespace doppel::internal {

struct Type;
using TypeGetter = const Type& (*)();

struct Field {
  std::string_view name;
  std::uint32_t offset;
  TypeGetter type;
};

struct Type {
  enum class Kind : std::uint8_t {
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    pointer,
    array,
    record,
    unknown
  };

  Kind kind;
  std::uint32_t size;
  std::uint32_t alignment;
  TypeGetter element = nullptr;  ///< Of an array; or what a pointer points to, if that is known.
  bool is_character = false;
  std::span<const Field> fields;
  std::string_view spelling;  ///< A record's name, inside the compiler's text for a function.
  bool has_constructor = false;
};

template <class T>
const Type& type_of();

template <class T>
concept Opaque = std::is_void_v<T> || std::is_function_v<T> || !requires { sizeof(T); };

template <class T>
constexpr TypeGetter pointee_type() {
  if constexpr (Opaque<T>) {
    return nullptr;
  } else {
    return &type_of<std::remove_cv_t<T>>;
  }
}

/// Room for a `T` that is never read: only the addresses of its members are taken.
template <class T>
DOPPEL_PLAIN const T& specimen() {
  alignas(T) static std::array<std::byte, sizeof(T)> storage;
  return *reinterpret_cast<const T*>(storage.data());
}

template <class T>
DOPPEL_PLAIN std::uint32_t offset_in(const void* member) {
  return static_cast<std::uint32_t>(static_cast<const std::byte*>(member) -
                                    reinterpret_cast<const std::byte*>(&specimen<T>()));
}

/// "field0", "field1" and so on.
std::string_view numbered_field(std::size_t index);

/// The compiler tells the names of an aggregate's fields, but not those of a class.
template <class T>
DOPPEL_PLAIN std::string_view field_name(std::size_t index) {
  if constexpr (std::is_aggregate_v<T>) {
    static constexpr auto names = boost::pfr::names_as_array<T>();
    return names[index];
  } else {
    return numbered_field(index);
  }
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"
#pragma GCC diagnostic ignored "-Waddress-of-packed-member"
template <class T>
DOPPEL_PLAIN auto fields_of() {
  const auto& [... members] = specimen<T>();
  std::size_t index = 0;
  return std::array<Field, sizeof...(members)>{
      Field{field_name<T>(index++), offset_in<T>(&members),
            &type_of<std::remove_cvref_t<decltype(members)>>}...};
}
#pragma GCC diagnostic pop

template <class T>
DOPPEL_PLAIN Type describe(const T*) {
  using enum Type::Kind;
  static_assert(!std::is_pointer_v<T>,
                "doppel: a raw pointer in guest memory has 8 bytes, and the original's has 4. Use "
                "doppel::ptr<T>, or bind an adapter lambda that fills the port's own struct.");
  static_assert(!std::is_same_v<T, long double>,
                "doppel: MSVC's long double is a double. Use double in what the binding names.");
  static_assert(!std::is_same_v<T, wchar_t> || sizeof(wchar_t) == 2,
                "doppel: wchar_t has 4 bytes here, and the original's has 2. Use char16_t.");
  if constexpr (std::is_enum_v<T>) {
    return describe(static_cast<const std::underlying_type_t<T>*>(nullptr));
  } else if constexpr (std::is_same_v<T, bool>) {
    return {boolean, 1, 1};
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T), alignof(T), nullptr,
            std::is_same_v<T, char>};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {floating, sizeof(T), alignof(T)};
  } else if constexpr (std::is_same_v<T, Address>) {
    return {pointer, 4, 4};
  } else if constexpr (std::is_array_v<T>) {
    return {array, sizeof(T), alignof(T), &type_of<std::remove_cv_t<std::remove_extent_t<T>>>};
  } else if constexpr (std::is_union_v<T>) {
    return {array, sizeof(T), alignof(T), &type_of<std::uint8_t>};
  } else if constexpr (std::is_class_v<T>) {
    static_assert(
        std::is_trivially_copyable_v<T>,
        "doppel: only a plain struct (public fields; no copy constructor, destructor, "
        "virtual functions or containers) can be in guest memory. Declare one with the "
        "original's layout, and bind an adapter lambda that converts it to the port's class.");
    static const auto fields = fields_of<T>();
    return {record, sizeof(T), alignof(T),          nullptr,
            false,  fields,    __PRETTY_FUNCTION__, !std::is_aggregate_v<T>};
  } else {
    return {unknown, sizeof(T), 1};
  }
}

template <class T, std::size_t Count>
DOPPEL_PLAIN Type describe(const std::array<T, Count>*) {
  return {Type::Kind::array, sizeof(std::array<T, Count>), alignof(T), &type_of<T>};
}

template <class T>
DOPPEL_PLAIN Type describe(const ptr<T>*) {
  return {Type::Kind::pointer, 4, 4, pointee_type<T>()};
}

template <std::size_t Size>
DOPPEL_PLAIN Type describe(const unknown<Size>*) {
  return {Type::Kind::unknown, Size, 1};
}

template <class T>
DOPPEL_PLAIN Type describe(const unaligned<T>*) {
  Type type = type_of<T>();
  type.alignment = 1;
  return type;
}

template <class T>
DOPPEL_PLAIN const Type& type_of() {
  static const Type type = describe(static_cast<const T*>(nullptr));
  return type;
}

}  // namespace doppel::internal
