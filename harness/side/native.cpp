#include "harness/side/native.hpp"

#include <algorithm>

#include "doppel/crt.hpp"
#include "harness/model/float_modes.hpp"
#include "harness/probes/probes.hpp"
#include "harness/side/guard.hpp"

namespace doppel {
namespace {

NativeSide* running = nullptr;

/// What the port finds in memory that it has freed, as with Microsoft's debug heap.
constexpr std::uint8_t poison = 0xDD;

emu::FloatModes host_float_modes() {
  constexpr std::uint32_t exception_flags = 0x3F;
  emu::FloatModes modes;
  asm volatile("fnstcw %0" : "=m"(modes.x87));
  modes.sse = static_cast<std::uint16_t>(__builtin_ia32_stmxcsr() & ~exception_flags);
  return modes;
}

void set_host_float_modes(emu::FloatModes modes) {
  asm volatile("fnclex; fldcw %0" : : "m"(modes.x87));
  __builtin_ia32_ldmxcsr(modes.sse);
}

const emu::FloatModes usual_float_modes = host_float_modes();

}  // namespace

NativeSide::NativeSide(World& world, CallLog& calls, const EmulatedSide* binary)
    : world_(world),
      calls_(calls),
      marshaller_(calls.routine),
      routine_(world.schema.routine),
      binary_(binary),
      slots_(marshaller_.slot_count + 1),
      result_(marshaller_.result_slots),
      // A second, and more where the original has been given more to do.
      seconds_allowed_(1 + static_cast<double>(world.schema.longest_encoding()) * 1e-6 +
                       static_cast<double>(routine_.budget.value_or(0)) * 1e-7) {
  if (!routine_.exits.empty() && marshaller_.result.passing != Parameter::Passing::way_out) {
    fail(
        "it has exits, so its port must return a doppel::WayOut; bind a lambda that returns "
        "leave(address, outputs...) or returned(value)");
  }
  if (binary != nullptr && std::ranges::contains(routine_.calls, Routine::Call::Answer::original,
                                                 &Routine::Call::answer)) {
    original_callees_ = binary->make_runner();
  }
  install_guard();
}

void NativeSide::run(const Case&, Outcome& outcome) {
  running = this;
  probes.last_block = 0;
  guard_state.seconds_allowed = seconds_allowed_;
  calls_.begin(outcome.calls);
  calls_.pointees.follow(outcome.pointees);
  marshaller_.to_slots(world_, world_.words(), slots_.data(), true);
  world_.lend_globals();
  *port_is_running = true;
  const bool finished = guarded(outcome, [this] {
    routine_.port.invoke(routine_.port.closure, slots_.data(), result_.data());
    world_.collect_globals();
    if (marshaller_.result.passing != Parameter::Passing::value) {
      calls_.pointees.add_followed(none, [this](std::uint32_t) { return result_[0]; });
    }
  });
  outcome.float_modes = changed_float_modes(usual_float_modes, host_float_modes());
  if (outcome.float_modes != 0) [[unlikely]]
    set_host_float_modes(usual_float_modes);
  *port_is_running = false;
  running = nullptr;
  if (finished) {
    outcome.ending = Outcome::Ending::finished;
    if (marshaller_.result.passing == Parameter::Passing::way_out) {
      take_way_out(outcome);
    } else {
      outcome.result.resize(marshaller_.layout.result.size);
      marshaller_.result_to_guest(world_, result_.data(), outcome.result.data());
    }
  }
  if (!freed_contents_.empty()) [[unlikely]]
    restore_freed(outcome);
  world_.take_effects(outcome);
  // A variable may be set and later set back, so one look at the end is not enough.
  if (--runs_until_look_ == 0) [[unlikely]] {
    variables_.look();
    runs_until_look_ = 61 + variables_.size();
  }
}

std::vector<std::string> NativeSide::objections() {
  variables_.look();
  std::vector<std::string> objections;
  objections.reserve(variables_.written.size());
  for (const std::string& name : variables_.written) {
    objections.push_back(
        fmt::format("the port wrote its variable {0}, which is tied to no global, so the store was "
                    "not compared; add "
                    ".global(\"{0}\", ADDRESS, {0}) or, if the original has no such variable, "
                    ".ignores(\"{0}\")",
                    name));
  }
  return objections;
}

// The original may use what it has freed, as many did and got away with. A port must not.
void NativeSide::poison_freed() {
  const std::vector<AddressRange>& freed = world_.memory.heap.freed;
  while (freed_contents_.size() < freed.size()) {
    const AddressRange range = freed[freed_contents_.size()];
    const std::span<std::uint8_t> bytes = world_.memory.for_writing(range.begin, range.size());
    freed_contents_.emplace_back(bytes.begin(), bytes.end());
    std::ranges::fill(bytes, poison);
  }
}

void NativeSide::restore_freed(Outcome& outcome) {
  for (std::size_t index = freed_contents_.size(); index-- > 0;) {
    const AddressRange range = world_.memory.heap.freed[index];
    const std::span<std::uint8_t> bytes(world_.memory.at(range.begin), range.size());
    if (outcome.ending == Outcome::Ending::finished &&
        std::ranges::count(bytes, poison) != std::ssize(bytes)) {
      outcome.ending = Outcome::Ending::failed;
      outcome.problem = "wrote to memory that it had freed";
      outcome.port_stack.clear();
    }
    std::ranges::copy(freed_contents_[index], bytes.begin());
  }
  freed_contents_.clear();
}

void NativeSide::take_way_out(Outcome& outcome) const {
  const auto& way = *reinterpret_cast<const WayOut*>(result_.data());
  outcome.exit = way.exit;
  const auto exit = std::ranges::find(routine_.exits, way.exit, &Routine::Exit::address);
  if (way.exit ? exit == routine_.exits.end() || exit->outputs.size() != way.count
               : way.count > 1) {
    outcome.ending = Outcome::Ending::unknown;
    outcome.problem =
        fmt::format("left by {} with {} values, and no exit() has that address and as many outputs",
                    way.exit, way.count);
    return;
  }
  outcome.result.resize(4 * way.count);
  for (std::uint32_t index = 0; index < way.count; ++index)
    store_bits(&outcome.result[4 * index], 4, way.values[index]);
}

NativeSide& NativeSide::current() {
  if (running == nullptr)
    abandon(Outcome::Ending::unknown, "used a Callee or doppel::crt, which only a port may");
  return *running;
}

void NativeSide::call(const CalleeDeclaration& callee, const NativeWord* arguments,
                      NativeWord* result) {
  const auto call = std::ranges::find(routine_.calls, &callee, &Routine::Call::callee);
  if (call == routine_.calls.end()) {
    problem_ = fmt::format(
        "called {0}, which this routine does not declare; add "
        ".stub({0}), .model({0}, ...) or .original({0})",
        callee.name);
    abandon(Outcome::Ending::unknown, problem_);
  }
  const auto index = static_cast<std::uint32_t>(call - routine_.calls.begin());
  if (call->answer != Routine::Call::Answer::original)
    return calls_.answer(index, arguments, result, true);

  Outcome& outcome = *guard_state.outcome;
  if (binary_ == nullptr) {
    problem_ =
        fmt::format("called {}, which is left original and so needs the binary", callee.name);
    abandon(Outcome::Ending::unknown, problem_);
  }
  if (!original_callees_->call_for_port(index, arguments, result, outcome)) {
    problem_ = fmt::format("called the original {}, which {}", callee.name, outcome.problem);
    abandon(outcome.ending, problem_);
  }
}

std::uint64_t NativeSide::call_runtime(std::string_view name,
                                       std::initializer_list<std::uint32_t> words) {
  const std::uint64_t result =
      emu::find_runtime_function(name)->run({world_.memory, world_.arena, words.begin()});
  poison_freed();
  return result;
}

void internal::call_from_port(const CalleeDeclaration& callee, const NativeWord* arguments,
                              NativeWord* result) {
  NativeSide::current().call(callee, arguments, result);
}

namespace crt {
namespace {

void* allocate(std::string_view name, std::initializer_list<std::uint32_t> words) {
  return ptr<void>(
             Address{static_cast<std::uint32_t>(NativeSide::current().call_runtime(name, words))})
      .get();
}

std::uint32_t address_of(void* block) {
  return NativeSide::current()
      .world()
      .to_guest(reinterpret_cast<NativeWord>(block))
      .value_or(Marshaller::local)
      .value;
}

}  // namespace

std::int32_t rand() {
  return static_cast<std::int32_t>(NativeSide::current().call_runtime("rand", {}));
}
void srand(std::uint32_t seed) { NativeSide::current().call_runtime("srand", {seed}); }
void* malloc(std::uint32_t size) { return allocate("malloc", {size}); }
void* calloc(std::uint32_t count, std::uint32_t size) { return allocate("calloc", {count, size}); }
void* realloc(void* block, std::uint32_t size) {
  return allocate("realloc", {address_of(block), size});
}
void free(void* block) { NativeSide::current().call_runtime("free", {address_of(block)}); }

}  // namespace crt
}  // namespace doppel
