#include "harness/store/fingerprint.hpp"

#include <concepts>
#include <utility>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"

namespace doppel {
namespace {

/// Spells out declarations. What it writes is part of the format of recordings.
class Description {
 public:
  template <class... Values>
  static std::string hash(const Values&... values) {
    Description description;
    description.all(values...);
    return sha256(description.text_).substr(0, 16);
  }

 private:
  template <class... Values>
  void all(const Values&... values) {
    (add(values), ...);
    text_ += ';';
  }

  void add(std::string_view text) { text_ += fmt::format("{}:{}", text.size(), text); }
  void add(const char* text) { add(std::string_view(text != nullptr ? text : "")); }
  void add(std::integral auto number) { text_ += fmt::format("{},", +number); }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void add(Enum value) {
    add(std::to_underlying(value));
  }
  template <class T>
  void add(const std::optional<T>& value) {
    value ? all(*value) : all();
  }
  template <class T>
  void add(const std::vector<T>& values) {
    add(values.size());
    for (const T& value : values) add(value);
  }

  void add(Address address) { add(address.value); }
  void add(AddressRange range) { all(range.begin, range.end); }
  void add(const Location& location) { all(location.reg, location.offset); }
  void add(const Target& target) {
    all(target.address, target.slot, target.library, target.name, target.ordinal);
  }
  void add(const Convention& rules) {
    all(rules.kind, rules.callee_pops, rules.locations, rules.results, rules.clobbered,
        rules.frame_size, rules.return_slot);
    // Only where they are set, so that recordings from before they existed keep their hashes.
    if (rules.is_member || rules.result_has_constructor)
      all(rules.is_member, rules.result_has_constructor);
  }
  /// Pointers are not followed: they may form cycles, and the schema has their objects.
  void add(const Type& type) {
    all(type.kind, type.size, type.is_character);
    for (const internal::Field& field : type.fields) all(field.offset, field.type());
    if (type.kind == Type::Kind::array) add(type.element());
  }
  void add(const Parameter& parameter) {
    all(parameter.passing);
    if (parameter.type != nullptr) add(parameter.type());
  }
  void add(const internal::Signature& signature) {
    all(std::vector(signature.parameters.begin(), signature.parameters.end()), signature.result);
  }

  void add(const Scalar& scalar) {
    all(scalar.name, scalar.role, scalar.numbers->kind, scalar.offset, scalar.size, scalar.object,
        scalar.offset_in_object,
        std::vector(scalar.targets.begin(), scalar.targets.begin() + scalar.declared_targets()));
  }
  void add(Object::Span span) { all(span.offset, span.size); }
  void add(const Object& object) { all(object.name, object.size, object.region, object.noise); }
  void add(const Buffer& buffer) { all(buffer.object, buffer.element_size, buffer.is_text); }
  void add(Schema::Length length) { all(length.offset, length.size, length.buffer); }

  void add(const StubOption& option) { all(option.kind, option.argument, option.count); }
  void add(const Routine::Call& call) {
    const CalleeDeclaration& callee = *call.callee;
    all(callee.name, callee.target, callee.convention, callee.signature, call.answer, call.options);
    for (const Parameter& parameter : callee.signature.parameters) add(parameter.is_const);
  }
  void add(const Routine::RuntimeCopy& copy) { all(copy.address, copy.name); }
  void add(const Routine::Forbidden& forbidden) { all(forbidden.target); }
  void add(const Output& output) { all(output.location); }
  void add(const Routine::Exit& exit) { all(exit.address, exit.outputs); }
  void add(const Routine::Unreachable& claim) { all(claim.code, claim.branch, claim.destination); }

  std::string text_;
};

}  // namespace

Fingerprint fingerprint_of(const Schema& schema, const Original& original) {
  const Routine& routine = schema.routine;

  return {
      {"entry", Description::hash(routine.entry, original.base)},
      {"convention", Description::hash(routine.convention)},
      {"result", Description::hash(routine.port.signature.result)},
      {"inputs", Description::hash(schema.scalars, schema.objects, schema.buffers, schema.lengths)},
      {"callees", Description::hash(routine.calls, routine.runtime, routine.forbidden)},
      {"exits", Description::hash(routine.exits)},
      {"control word", Description::hash(original.fpu_control)},
      {"unreachable code", Description::hash(routine.unreachable)},
  };
}

}  // namespace doppel
