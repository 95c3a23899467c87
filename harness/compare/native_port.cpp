#include "harness/compare/native_port.hpp"

#include <algorithm>

#include "doppel/crt.hpp"
#include "harness/compare/guard.hpp"
#include "harness/probes/probes.hpp"

namespace doppel {
namespace {

NativePort* running = nullptr;

}  // namespace

NativePort::NativePort(Stage& stage, CallLog& calls, const Bridge& bridge,
                       std::function<EmulatedOriginal*()> emulator)
    : stage_(stage),
      calls_(calls),
      bridge_(bridge),
      routine_(stage.schema.routine),
      emulator_(std::move(emulator)),
      slots_(bridge.slot_count + 1),
      result_(bridge.result_slots),
      // A second, and more where the original has been given more to do.
      seconds_allowed_(1 + static_cast<double>(stage.schema.longest_encoding()) * 1e-6 +
                       static_cast<double>(routine_.budget.value_or(0)) * 1e-7) {
  if (!routine_.exits.empty() && bridge.result.passing != Parameter::Passing::way_out) {
    fail(
        "it has exits, so its port must return a doppel::WayOut; bind a lambda that returns "
        "leave(address, outputs...) or returned(value)");
  }
  install_guard();
}

void NativePort::run(const Case&, Outcome& outcome) {
  running = this;
  probes.last_block = 0;
  guard_state.seconds_allowed = seconds_allowed_;
  calls_.begin(outcome.calls);
  bridge_.to_slots(stage_, stage_.words(), slots_.data(), true);
  stage_.lend_globals();
  const bool finished = guarded(outcome, [this] {
    routine_.port.invoke(routine_.port.closure, slots_.data(), result_.data());
    stage_.collect_globals();
  });
  running = nullptr;
  if (finished) {
    outcome.ending = Outcome::Ending::finished;
    if (bridge_.result.passing == Parameter::Passing::way_out) {
      take_way_out(outcome);
    } else {
      outcome.result.resize(bridge_.layout.result.size);
      bridge_.result_to_guest(stage_, result_.data(), outcome.result.data());
    }
  }
  stage_.memory.take_changes(outcome.changes);
}

void NativePort::take_way_out(Outcome& outcome) const {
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

NativePort& NativePort::current() {
  if (running == nullptr)
    abandon(Outcome::Ending::unknown, "used a Callee or doppel::crt, which only a port may");
  return *running;
}

void NativePort::call(const CalleeDeclaration& callee, const Slot* arguments, Slot* result) {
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
  EmulatedOriginal* emulator = emulator_();
  Outcome& outcome = *guard_state.outcome;
  if (emulator == nullptr) {
    problem_ =
        fmt::format("called {}, which is left original and so needs the binary", callee.name);
    abandon(Outcome::Ending::unknown, problem_);
  }
  if (!emulator->call_for_port(index, arguments, result, outcome)) {
    problem_ = fmt::format("called the original {}, which {}", callee.name, outcome.problem);
    abandon(outcome.ending, problem_);
  }
}

std::uint64_t NativePort::call_runtime(std::string_view name,
                                       std::initializer_list<std::uint32_t> words) {
  return emu::find_runtime_function(name)->run({stage_.memory, stage_.arena, words.begin()});
}

void internal::call_from_port(const CalleeDeclaration& callee, const Slot* arguments,
                              Slot* result) {
  NativePort::current().call(callee, arguments, result);
}

namespace crt {
namespace {

void* allocate(std::string_view name, std::initializer_list<std::uint32_t> words) {
  return ptr<void>(
             Address{static_cast<std::uint32_t>(NativePort::current().call_runtime(name, words))})
      .get();
}

std::uint32_t address_of(void* block) {
  return NativePort::current()
      .stage()
      .to_guest(reinterpret_cast<Slot>(block))
      .value_or(Bridge::local)
      .value;
}

}  // namespace

std::int32_t rand() {
  return static_cast<std::int32_t>(NativePort::current().call_runtime("rand", {}));
}
void srand(std::uint32_t seed) { NativePort::current().call_runtime("srand", {seed}); }
void* malloc(std::uint32_t size) { return allocate("malloc", {size}); }
void* calloc(std::uint32_t count, std::uint32_t size) { return allocate("calloc", {count, size}); }
void* realloc(void* block, std::uint32_t size) {
  return allocate("realloc", {address_of(block), size});
}
void free(void* block) { NativePort::current().call_runtime("free", {address_of(block)}); }

}  // namespace crt
}  // namespace doppel
