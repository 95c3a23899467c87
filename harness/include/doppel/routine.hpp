#pragma once

#include <initializer_list>

#include "doppel/callee.hpp"
#include "doppel/convention.hpp"
#include "doppel/domain.hpp"
#include "doppel/inputs.hpp"
#include "doppel/internal/function.hpp"

namespace doppel {

struct Routine;

/// A value that an exit hands on. A slot is relative to ESP at the exit.
struct Output {
  const char* name;
  Location location;
};

/// Declares a routine. Made by DOPPEL_ROUTINE; docs/bindings.md has examples.
class RoutineBuilder {
 public:
  RoutineBuilder(const char* original, const char* name, const char* file, std::int32_t line);

  /// Where the original starts: an address, or `named("export")`.
  RoutineBuilder& at(const Target& entry, const Convention& convention);
  /// The port: a function, a member function, or a lambda that adapts one.
  template <class Callable>
  RoutineBuilder& port(Callable callable) {
    return set_port(internal::erase(callable));
  }
  /// Names the parameters. One left unnamed is called after its struct, or arg1, arg2 and so on.
  RoutineBuilder& args(std::initializer_list<const char*> names);
  template <class... Names>
  RoutineBuilder& args(Names... names) {
    return args({names...});
  }

  /// The domain of the inputs whose names match; `*` matches anything. A later rule wins.
  RoutineBuilder& input(const char* pattern, const Domain& domain);
  /// The domain of a field, in every object that has it.
  template <class Record, class Member>
  DOPPEL_PLAIN RoutineBuilder& field(Member Record::* member, const Domain& domain) {
    return add_field(&internal::type_of<Record>,
                     internal::offset_in<Record>(&(internal::specimen<Record>().*member)), domain);
  }
  /// Runs on every generated case, to make values agree with one another. Running it twice must
  /// change no more than running it once.
  RoutineBuilder& adjust(void (*function)(Inputs&));

  /// A global that is an input and an output, and that the port keeps in a native variable.
  template <class T>
  RoutineBuilder& global(const char* name, Address address, T& native) {
    static_assert(!std::is_const_v<T>, "doppel: a global is given new values, so it is not const.");
    return add_global(name, address, &internal::type_of<T>, &native);
  }
  /// One that the port reaches through a `ptr`, or not at all.
  template <class T>
  RoutineBuilder& global(const char* name, Address address) {
    return add_global(name, address, &internal::type_of<T>, nullptr);
  }

  /// These bytes of the image always hold what the file has, although they could be written.
  RoutineBuilder& constant(Address address, std::uint32_t size);
  /// The port's variable of this name is its own business, such as a cache. Two words are not
  /// names: "result" says that the routine is meant to return nothing, and "padding" that the zeros
  /// which the original stores in a struct's padding belong to no field.
  RoutineBuilder& ignores(const char* name);

  /// Calls are compared, and their results are part of the case.
  template <class Call, class... Options>
  RoutineBuilder& stub(const Callee<Call>& callee, Options... options) {
    return add_stub(callee.declaration(), {options...});
  }
  /// Calls are compared, and `function` answers them on both sides.
  template <class Call, class Callable>
  RoutineBuilder& model(const Callee<Call>& callee, Callable function) {
    static_assert(std::is_same_v<Call, typename decltype(internal::prototype_of(function))::Plain>,
                  "doppel: a model has the same parameters and result as its Callee.");
    return add_model(callee.declaration(), internal::erase(function));
  }
  /// The port's calls run the original callee in the emulator.
  template <class Call>
  RoutineBuilder& original(const Callee<Call>& callee) {
    return add_original(callee.declaration());
  }
  /// The code at `address` is the C runtime function `name`: use doppel's model of it.
  RoutineBuilder& runtime(Address address, const char* name);
  /// The original must never call this.
  RoutineBuilder& forbid(const Target& target, const char* what);

  /// The run ends before the instruction at `address`. The port returns a WayOut.
  RoutineBuilder& exit(Address address, const char* name,
                       std::initializer_list<Output> outputs = {});
  /// The blocks that the original may run before a case is out of domain.
  RoutineBuilder& budget(std::int64_t blocks);
  /// The port differs on purpose where `applies`. Such cases are counted and shown.
  RoutineBuilder& differs(const char* reason, bool (*applies)(const Inputs&));

  /// No input reaches the code from `begin` up to `end`. Reaching it is an error.
  RoutineBuilder& unreachable(Address begin, Address end, const char* reason);
  /// The branch at `branch` never goes to `destination`. Its doing so is an error.
  RoutineBuilder& never(Address branch, Address destination, const char* reason);
  /// The condition of the `setcc`, `cmovcc` or `sbb` at `address` always has this value. Its having
  /// the other is an error.
  RoutineBuilder& always(Address address, bool holds, const char* reason);
  /// The indirect jump or call at `address` goes to these places, and to no other.
  RoutineBuilder& jumps(Address address, std::initializer_list<Address> targets);
  /// The function at `address` is a library's, which the port does not replace. It runs, but not
  /// all of it has to.
  RoutineBuilder& library(Address address, const char* reason);
  /// Passes with `percent` of the instructions and of the branch directions covered.
  RoutineBuilder& coverage_floor(std::uint32_t percent, const char* reason);

  /// Applies declarations that several routines share.
  RoutineBuilder& with(void (*declare)(RoutineBuilder&));

 private:
  RoutineBuilder& set_port(const internal::Function& function);
  RoutineBuilder& add_field(internal::TypeGetter record, std::uint32_t offset,
                            const Domain& domain);
  RoutineBuilder& add_global(const char* name, Address address, internal::TypeGetter type,
                             void* native);
  RoutineBuilder& add_stub(const CalleeDeclaration& callee,
                           std::initializer_list<StubOption> options);
  RoutineBuilder& add_model(const CalleeDeclaration& callee, const internal::Function& function);
  RoutineBuilder& add_original(const CalleeDeclaration& callee);

  Routine* routine_;
};

}  // namespace doppel

#define DOPPEL_ROUTINE(original, name)                                                        \
  [[maybe_unused]] static const ::doppel::RoutineBuilder doppel_routine_##original##_##name = \
      ::doppel::RoutineBuilder(#original, #name, __FILE__, __LINE__)
