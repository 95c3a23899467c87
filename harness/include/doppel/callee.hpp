#pragma once

#include <initializer_list>

#include "doppel/convention.hpp"
#include "doppel/internal/function.hpp"

namespace doppel {

/// How the original reaches a callee. A default one has no address of its own: it is reached
/// through a pointer, such as an entry of a vtable, whose domain is `points_to` its name.
struct Target {
  constexpr Target() = default;
  consteval Target(std::int32_t literal) : address(literal) {}
  constexpr Target(Address code) : address(code) {}

  Address address;
  Address slot;
  const char* library = nullptr;
  const char* name = nullptr;
  std::uint16_t ordinal = 0;
};

inline constexpr Target indirect;
/// The import or, if there is none, the export of this name.
Target named(const char* name);
Target import_ordinal(const char* library, std::uint16_t ordinal);
/// Whatever is called through the pointer at `slot`.
Target import_slot(Address slot);

struct CalleeDeclaration;

namespace internal {

const CalleeDeclaration* declare_callee(const char* name, const Target& target,
                                        const Convention& convention,
                                        std::initializer_list<const char*> arguments,
                                        const Signature& signature);
void call_from_port(const CalleeDeclaration& callee, const NativeWord* arguments,
                    NativeWord* result);

}  // namespace internal

/// A function that the original calls. The port calls this object in its place; a routine's
/// `.stub()`, `.model()` or `.original()` says what the call then does.
template <class Call>
class Callee;

template <class Result, class... Arguments>
class Callee<Result(Arguments...)> {
  using Prototype = internal::Prototype<Result(Arguments...)>;

 public:
  Callee(const char* name, const Target& target, const Convention& convention,
         std::initializer_list<const char*> arguments = {})
      : declaration_(
            internal::declare_callee(name, target, convention, arguments, Prototype::signature)) {}

  DOPPEL_PLAIN Result operator()(Arguments... arguments) const {
    std::array<internal::NativeWord, Prototype::offsets.back() + 1> slots{};
    std::array<internal::NativeWord, internal::Marshal<Result>::slots + 1> result;
    [[maybe_unused]] std::size_t index = 0;
    (internal::Marshal<Arguments>::write(&slots[Prototype::offsets[index++]], arguments), ...);
    internal::call_from_port(*declaration_, slots.data(), result.data());
    return internal::Marshal<Result>::read(result.data());
  }

  [[nodiscard]] const CalleeDeclaration& declaration() const { return *declaration_; }

 private:
  const CalleeDeclaration* declaration_;
};

struct StubOption {
  enum class Kind : std::uint8_t { writes, updates, answers, reads };
  Kind kind;
  const char* argument = nullptr;
  std::uint32_t count = 0;
};

/// The stub stores a value from the case through this argument. What was there is not compared.
constexpr StubOption writes(const char* argument) { return {StubOption::Kind::writes, argument}; }
/// The same, but what was there is compared.
constexpr StubOption updates(const char* argument) { return {StubOption::Kind::updates, argument}; }
/// The callee reads this many bytes through this argument, whatever the caller's frame suggests.
constexpr StubOption reads(const char* argument, std::uint32_t bytes) {
  return {StubOption::Kind::reads, argument, bytes};
}
/// A case holds this many answers, 4 by default. Further calls start over with the first.
constexpr StubOption answers(std::uint32_t count) {
  return {StubOption::Kind::answers, nullptr, count};
}

}  // namespace doppel
