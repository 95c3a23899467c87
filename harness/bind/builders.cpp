// Builders run before main, so they only store. Mistakes are reported when a routine is used.

#include "emu/support/format.hpp"
#include "harness/bind/suite.hpp"
#include "harness/support/text.hpp"

namespace doppel {

const void* internal::keep(const void* closure) {
  static auto* const closures = new std::vector<const void*>;
  return closures->emplace_back(closure);
}

const CalleeDeclaration* internal::declare_callee(const char* name, const Target& target,
                                                  const Convention& convention,
                                                  std::initializer_list<const char*> arguments,
                                                  const Signature& signature) {
  return &registered_suite().callees.emplace_back(
      name, target, convention,
      name_parameters(signature.parameters, {arguments.begin(), arguments.end()}), signature);
}

Target named(const char* name) {
  Target target;
  target.name = name;
  return target;
}

Target import_ordinal(const char* library, std::uint16_t ordinal) {
  Target target;
  target.library = library;
  target.ordinal = ordinal;
  return target;
}

Target import_slot(Address slot) {
  Target target;
  target.slot = slot;
  return target;
}

OriginalBuilder::OriginalBuilder(const char* name)
    : original_(&registered_suite().originals.emplace_back(name, fmt::format("{}.exe", name))) {}

OriginalBuilder& OriginalBuilder::file(const char* name) {
  original_->file = name;
  return *this;
}

OriginalBuilder& OriginalBuilder::sha256(const char* digest) {
  original_->sha256 = lower_case(trim(digest));
  return *this;
}

OriginalBuilder& OriginalBuilder::listing() {
  original_->provenance = Provenance::listing;
  return *this;
}

OriginalBuilder& OriginalBuilder::stand_in() {
  original_->provenance = Provenance::stand_in;
  return *this;
}

OriginalBuilder& OriginalBuilder::fpu_control(std::uint16_t word) {
  original_->fpu_control = word;
  return *this;
}

OriginalBuilder& OriginalBuilder::base(Address address) {
  original_->base = address;
  return *this;
}

OriginalBuilder& OriginalBuilder::names(const char* file) {
  original_->names_file = file;
  return *this;
}

RoutineBuilder::RoutineBuilder(const char* original, const char* name, const char* file,
                               std::int32_t line)
    : routine_(&registered_suite().routines.emplace_back(
          fmt::format("{}.{}", original, name), original, fmt::format("{}:{}", file, line))) {}

RoutineBuilder& RoutineBuilder::at(const Target& entry, const Convention& convention) {
  routine_->entry = entry;
  routine_->convention = convention;
  return *this;
}

RoutineBuilder& RoutineBuilder::set_port(const internal::Function& function) {
  routine_->port = function;
  return *this;
}

RoutineBuilder& RoutineBuilder::args(std::initializer_list<const char*> names) {
  routine_->arguments = {names.begin(), names.end()};
  return *this;
}

RoutineBuilder& RoutineBuilder::input(const char* pattern, const Domain& domain) {
  routine_->rules.push_back({.pattern = pattern, .domain = domain});
  return *this;
}

RoutineBuilder& RoutineBuilder::add_field(internal::TypeGetter record, std::uint32_t offset,
                                          const Domain& domain) {
  routine_->rules.push_back({.record = record, .offset = offset, .domain = domain});
  return *this;
}

RoutineBuilder& RoutineBuilder::adjust(void (*function)(Inputs&)) {
  routine_->adjusters.push_back(function);
  return *this;
}

RoutineBuilder& RoutineBuilder::add_global(const char* name, Address address,
                                           internal::TypeGetter type, void* native) {
  routine_->globals.push_back({name, address, type, native});
  return *this;
}

RoutineBuilder& RoutineBuilder::add_stub(const CalleeDeclaration& callee,
                                         std::initializer_list<StubOption> options) {
  routine_->calls.push_back({&callee, Routine::Call::Answer::stub, options});
  return *this;
}

RoutineBuilder& RoutineBuilder::add_model(const CalleeDeclaration& callee,
                                          const internal::Function& function) {
  routine_->calls.push_back({&callee, Routine::Call::Answer::model, {}, function});
  return *this;
}

RoutineBuilder& RoutineBuilder::add_original(const CalleeDeclaration& callee) {
  routine_->calls.push_back({&callee, Routine::Call::Answer::original});
  return *this;
}

RoutineBuilder& RoutineBuilder::runtime(Address address, const char* name) {
  routine_->runtime.push_back({address, name});
  return *this;
}

RoutineBuilder& RoutineBuilder::forbid(const Target& target, const char* what) {
  routine_->forbidden.push_back({target, what});
  return *this;
}

RoutineBuilder& RoutineBuilder::exit(Address address, const char* name,
                                     std::initializer_list<Output> outputs) {
  routine_->exits.push_back({address, name, outputs});
  return *this;
}

RoutineBuilder& RoutineBuilder::budget(std::int64_t blocks) {
  routine_->budget = blocks;
  return *this;
}

RoutineBuilder& RoutineBuilder::differs(const char* reason, bool (*applies)(const Inputs&)) {
  routine_->excuses.push_back({reason, applies});
  return *this;
}

RoutineBuilder& RoutineBuilder::unreachable(Address begin, Address end, const char* reason) {
  routine_->unreachable.push_back({.code = {begin, end}, .reason = reason});
  return *this;
}

RoutineBuilder& RoutineBuilder::never(Address branch, Address destination, const char* reason) {
  routine_->unreachable.push_back({.branch = branch, .destination = destination, .reason = reason});
  return *this;
}

RoutineBuilder& RoutineBuilder::always(Address address, bool holds, const char* reason) {
  return never(address, Routine::outcome_of(!holds), reason);
}

RoutineBuilder& RoutineBuilder::jumps(Address address, std::initializer_list<Address> targets) {
  routine_->jumps[address].insert(targets);
  return *this;
}

RoutineBuilder& RoutineBuilder::library(Address address, const char* reason) {
  routine_->library_code[address] = reason;
  return *this;
}

RoutineBuilder& RoutineBuilder::constant(Address address, std::uint32_t size) {
  routine_->constants.push_back({address, address + size});
  return *this;
}

RoutineBuilder& RoutineBuilder::ignores(const char* name) {
  routine_->ignored.emplace_back(name);
  return *this;
}

RoutineBuilder& RoutineBuilder::coverage_floor(std::uint32_t percent, const char* reason) {
  routine_->coverage_floor = percent;
  routine_->floor_reason = reason;
  return *this;
}

RoutineBuilder& RoutineBuilder::with(void (*declare)(RoutineBuilder&)) {
  declare(*this);
  return *this;
}

}  // namespace doppel
