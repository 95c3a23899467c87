#pragma once

/// Erases the type of a port or a model. Arguments travel as *slots* of 8 bytes: a value fills as
/// many as it needs, a pointer or reference is a host address, and a span is an address and a
/// count.

#include <cstring>
#include <span>
#include <utility>

#include "doppel/internal/type.hpp"
#include "doppel/way_out.hpp"

namespace doppel::internal {

using NativeWord = std::uint64_t;

struct Parameter {
  enum class Passing : std::uint8_t { nothing, value, pointer, reference, span, way_out };

  Passing passing = Passing::nothing;
  TypeGetter type = nullptr;  ///< Of the value or of what is pointed to; null if that is opaque.
  bool is_const = false;
};

struct Signature {
  std::span<const Parameter> parameters;
  Parameter result;
};

template <class T>
struct Marshal {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, std::string_view>,
                "doppel: the original cannot pass this type. Use integers, floats, plain structs, "
                "pointers, references or spans, or bind an adapter lambda that converts them.");
  static constexpr std::size_t slots = (sizeof(T) + 7) / 8;
  static constexpr Parameter parameter = [] {
    if constexpr (std::is_same_v<T, WayOut>) {
      return Parameter{Parameter::Passing::way_out};
    } else {
      return Parameter{Parameter::Passing::value, &type_of<std::remove_cv_t<T>>};
    }
  }();

  DOPPEL_PLAIN static T read(const NativeWord* from) {
    std::array<std::byte, sizeof(T)> bytes;
    std::memcpy(bytes.data(), from, sizeof(T));
    return std::bit_cast<T>(bytes);
  }
  DOPPEL_PLAIN static void write(NativeWord* to, const T& value) {
    std::memcpy(to, &value, sizeof(T));
  }
};

template <class T>
struct Marshal<T*> {
  static_assert(!std::is_function_v<T>,
                "doppel: bind an adapter lambda that takes a doppel::Address here and passes the "
                "port a function that calls a doppel::Callee.");
  static constexpr std::size_t slots = 1;
  static constexpr Parameter parameter{Parameter::Passing::pointer, pointee_type<T>(),
                                       std::is_const_v<T>};
  DOPPEL_PLAIN static T* read(const NativeWord* from) { return reinterpret_cast<T*>(*from); }
  DOPPEL_PLAIN static void write(NativeWord* to, T* value) {
    *to = reinterpret_cast<NativeWord>(value);
  }
};

template <class T>
struct Marshal<T&> {
  static constexpr std::size_t slots = 1;
  static constexpr Parameter parameter{Parameter::Passing::reference, pointee_type<T>(),
                                       std::is_const_v<T>};
  DOPPEL_PLAIN static T& read(const NativeWord* from) { return *reinterpret_cast<T*>(*from); }
  DOPPEL_PLAIN static void write(NativeWord* to, T& value) {
    *to = reinterpret_cast<NativeWord>(&value);
  }
};

template <class T>
struct Marshal<std::span<T>> {
  static constexpr std::size_t slots = 2;
  static constexpr Parameter parameter{Parameter::Passing::span, pointee_type<T>(),
                                       std::is_const_v<T>};
  DOPPEL_PLAIN static std::span<T> read(const NativeWord* from) {
    return {reinterpret_cast<T*>(from[0]), from[1]};
  }
  DOPPEL_PLAIN static void write(NativeWord* to, std::span<T> value) {
    to[0] = reinterpret_cast<NativeWord>(value.data());
    to[1] = value.size();
  }
};

template <>
struct Marshal<void> {
  static constexpr std::size_t slots = 0;
  static constexpr Parameter parameter{};
  static void read(const NativeWord*) {}
};

struct Function {
  Signature signature;
  void (*invoke)(const void* closure, const NativeWord* arguments, NativeWord* result) = nullptr;
  const void* closure = nullptr;  ///< Lives as long as the program.
};

template <class Call>
struct Prototype;

template <class Result, class... Arguments>
struct Prototype<Result(Arguments...)> {
  using Plain = Result(Arguments...);
  static constexpr std::array<Parameter, sizeof...(Arguments)> parameters{
      Marshal<Arguments>::parameter...};
  static constexpr Signature signature{parameters, Marshal<Result>::parameter};
  static constexpr auto offsets = [] {
    std::array<std::size_t, sizeof...(Arguments) + 1> sums{0, Marshal<Arguments>::slots...};
    for (std::size_t index = 1; index < sums.size(); ++index) sums[index] += sums[index - 1];
    return sums;
  }();

  template <class Callable>
  static void invoke(const void* closure, const NativeWord* arguments, NativeWord* result) {
    const Callable& callable = *static_cast<const Callable*>(closure);
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      if constexpr (std::is_void_v<Result>) {
        callable(Marshal<Arguments>::read(arguments + offsets[Index])...);
      } else {
        Marshal<Result>::write(result,
                               callable(Marshal<Arguments>::read(arguments + offsets[Index])...));
      }
    }(std::index_sequence_for<Arguments...>{});
  }
};

// Overloads that only name the prototype of a callable.
template <class Result, class... Arguments>
Prototype<Result(Arguments...)> prototype_of(Result (*)(Arguments...));
template <class Result, class Lambda, class... Arguments>
Prototype<Result(Arguments...)> prototype_of(Result (Lambda::*)(Arguments...) const);
template <class Lambda>
auto prototype_of(const Lambda&) -> decltype(prototype_of(&Lambda::operator()));

/// Holds on to `closure`, so that leak checkers see it is in use.
const void* keep(const void* closure);

template <class Callable>
DOPPEL_PLAIN Function erase(Callable callable) {
  static_assert(
      requires { prototype_of(callable); },
      "doppel: give a function, or a lambda that is not mutable and has no `auto` "
      "parameters.");
  using Call = decltype(prototype_of(callable));
  return {Call::signature, &Call::template invoke<Callable>,
          keep(static_cast<const void*>(new Callable(callable)))};
}

template <class Result, class Object, class... Arguments>
Function erase(Result (Object::*method)(Arguments...)) {
  return erase(
      [method](Object& self, Arguments... rest) -> Result { return (self.*method)(rest...); });
}

template <class Result, class Object, class... Arguments>
Function erase(Result (Object::*method)(Arguments...) const) {
  return erase([method](const Object& self, Arguments... rest) -> Result {
    return (self.*method)(rest...);
  });
}

}  // namespace doppel::internal
