#include "harness/side/runner.hpp"

#include <algorithm>

#include "harness/model/float_modes.hpp"
#include "harness/side/guard.hpp"
#include "harness/support/random.hpp"

namespace doppel {
namespace {

using Kind = emu::Stop::Kind;
using Ending = Outcome::Ending;

// A tag is one of these plus an index.
constexpr std::uint32_t callee_tag = 0;
constexpr std::uint32_t forbidden_tag = 0x1000;
constexpr std::uint32_t exit_tag = 0x2000;

std::int64_t budget_of(const Schema& schema) {
  constexpr std::int64_t base = 1'000'000;
  constexpr std::int64_t blocks_a_byte = 64;
  return schema.routine.budget.value_or(
      base + blocks_a_byte * static_cast<std::int64_t>(schema.longest_encoding() - schema.size));
}

/// Whether what ran at `address` walks an array: a model, or an instruction with an index.
bool is_indexing(const emu::Image& image, Address address) {
  const std::optional<emu::Instruction> instruction = emu::decode(image.from(address), address);
  return !instruction ||
         std::ranges::any_of(instruction->operands,
                             [](const emu::Operand& operand) { return operand.index.has_value(); });
}

std::string how_to_declare(const emu::Import& import) {
  const std::string target = import.name.empty() ? fmt::format("import_ordinal(\"{}\", {})",
                                                               import.library, import.ordinal)
                                                 : fmt::format("named(\"{}\")", import.name);
  return fmt::format(
      "used the import {}, which has no model; with its real signature and convention, "
      "declare `const Callee<std::int32_t()> callee{{\"callee\", {}, stdcall}};` and add "
      "`.stub(callee)`",
      import.label(), target);
}

}  // namespace

Runner::Runner(World& world, CallLog& calls, const Marshaller& marshaller, const emu::Image& image,
               const CallTargets& targets, emu::Machine::Options options)
    : caller(world.memory, world.arena, image, options),
      world_(world),
      calls_(calls),
      marshaller_(marshaller),
      image_(image),
      targets_(targets),
      routine_(world.schema.routine),
      trace_(options.trace),
      budget_(budget_of(world.schema)) {
  emu::Machine& machine = caller.machine;
  std::uint32_t result_slots = marshaller.result_slots;
  for (std::uint32_t index = 0; index < routine_.calls.size(); ++index) {
    const Marshaller& callee = calls.marshallers[index];
    words_.resize(std::max(words_.size(), callee.layout.words.size()));
    slots_.resize(std::max<std::size_t>(slots_.size(), callee.slot_count));
    result_slots = std::max(result_slots, callee.result_slots);
    if (routine_.calls[index].answer == Routine::Call::Answer::original) continue;
    machine.intercept(targets.callees[index], callee_tag + index);
  }
  result_.resize(result_slots);
  result_bytes_.resize(result_slots);
  for (std::uint32_t index = 0; index < targets.forbidden.size(); ++index) {
    machine.intercept(targets.forbidden[index], forbidden_tag + index);
  }
  for (std::uint32_t index = 0; index < routine_.exits.size(); ++index) {
    machine.intercept(routine_.exits[index].address, exit_tag + index);
  }
  for (const auto& [address, name] : routine_.runtime)
    caller.model(address, *emu::find_runtime_function(name));

  // Mostly noise, with the top bit set so that it is no pointer; now and then what code tests for.
  Random random(0);
  for (std::uint32_t& word : garbage_cycle_)
    word = static_cast<std::uint32_t>(random.next()) | 0x80000000;
  std::ranges::copy(std::array{0U, 1U, ~0U, 0U, 0x7F7F7F7FU, 0x100U}, garbage_cycle_.begin() + 8);
}

void Runner::run(Outcome& outcome) {
  turn_ = turn_ + 1 == garbage_cycle_.size() ? 0 : turn_ + 1;
  run_case(garbage_cycle_[turn_], false, outcome);
}

void Runner::run_with(std::uint32_t garbage, Outcome& outcome) {
  if (trace_ != nullptr) trace_->clear();
  call_steps_.clear();
  run_case(garbage, true, outcome);
}

[[gnu::always_inline]] inline void Runner::run_case(std::uint32_t garbage, bool thorough,
                                                    Outcome& outcome) {
  calls_.begin(outcome.calls);
  calls_.pointees.lead(outcome.pointees, garbage);
  // Two pointers to one node can make a list endless, and that is not worth waiting for.
  const std::int64_t budget =
      world_.has_alias() ? std::min(budget_, 10'000 + 4 * longest_run_) : budget_;
  caller.machine.budget = budget;
  caller.machine.begin(garbage_ = garbage, thorough);
  finish(caller.call(targets_.entry, marshaller_.layout, world_.words()), marshaller_, outcome);
  outcome.cost = budget - caller.machine.budget;
  if (outcome.ending == Ending::finished) [[likely]] {
    longest_run_ = std::max(longest_run_, outcome.cost);
    outcome.float_modes =
        changed_float_modes(caller.machine.initial_float_modes(), caller.machine.float_modes());
    if (marshaller_.result.type != nullptr &&
        marshaller_.result.passing != Parameter::Passing::value) [[unlikely]] {
      calls_.pointees.add_result(
          marshaller_.result,
          Address{static_cast<std::uint32_t>(load_bits(outcome.result.data(), 4))});
    }
  }
  world_.take_effects(outcome);
  outcome.took_new_edge = caller.machine.edges.holds_any();
}

[[gnu::always_inline]] inline void Runner::finish(const emu::Stop& first,
                                                  const Marshaller& marshaller, Outcome& outcome) {
  const emu::Stop* stop = &first;
  try {
    while (stop->kind == Kind::intercepted && stop->tag < forbidden_tag) {
      stop = answer(*stop, outcome);
      if (stop == nullptr) return;
    }
    outcome.ending = Ending::finished;
    if (stop->kind == Kind::returned && caller.returned_as_declared(marshaller.layout)) {
      const std::uint32_t size = marshaller.layout.result.size;
      outcome.exit = {};
      outcome.result.resize(size);
      if (size % 4 == 0) {
        caller.take_result(marshaller.layout, outcome.result.data());
      } else {
        caller.take_result(marshaller.layout,
                           reinterpret_cast<std::uint8_t*>(result_bytes_.data()));
        std::memcpy(outcome.result.data(), result_bytes_.data(), size);
      }
      if (marshaller.result.passing == Parameter::Passing::value) {
        Marshaller::clear_padding(marshaller.result, outcome.result.data(), size);
      }
    } else if (stop->kind == Kind::intercepted && stop->tag >= exit_tag) {
      const Routine::Exit& exit = routine_.exits[stop->tag - exit_tag];
      outcome.exit = exit.address;
      outcome.result.resize(4 * exit.outputs.size());
      std::uint8_t* value = outcome.result.data();
      for (const Output& output : exit.outputs)
        store_bits(std::exchange(value, value + 4), 4, caller.get(output.location));
    } else {
      explain(*stop, marshaller, outcome);
    }
  } catch (const emu::BadAccess& access) {
    explain({Kind::read_fault, 0, stop->at, emu::page_of(access.address)}, marshaller, outcome);
  }
}

const emu::Stop* Runner::answer(const emu::Stop& stop, Outcome& outcome) {
  const std::uint32_t callee = stop.tag - callee_tag;
  const Marshaller& marshaller = calls_.marshallers[callee];
  std::uint32_t* word = words_.data();
  for (const Location& location : marshaller.layout.words) *word++ = caller.get(location);
  calls_.lead_pointees(callee, {words_.data(), word},
                       {Address{caller.get(slot(0))}, Address{caller.machine.get(esp)}});
  // A model is native code, and finds globals where the port does.
  const bool native = routine_.calls[callee].answer == Routine::Call::Answer::model;
  marshaller.to_slots(world_, words_.data(), slots_.data(), native);
  const bool answered = guarded(outcome, [&] {
    if (native) world_.lend_globals();
    calls_.answer(callee, slots_.data(), result_.data(), false);
    if (native) world_.collect_globals();
  });
  if (!answered) {
    outcome.stop = stop;
    outcome.problem = fmt::format("called {}, whose {} {}", routine_.calls[callee].callee->name,
                                  native ? "model" : "stub", outcome.problem);
    return nullptr;
  }
  if (trace_ != nullptr) [[unlikely]] {
    call_steps_.push_back(trace_->steps.size());
    caller.trace_callee(stop.at);
    for (const Location& location : marshaller.layout.words) {
      const Address place = caller.address_of(location);
      if (!location.reg) trace_->add_access({{place, place + 4}, false, caller.get(location)});
    }
    for (const Schema::Answers::Write& write : world_.schema.answers[callee].writes) {
      const Marshaller::Argument& argument = marshaller.arguments[write.parameter];
      const Address target{words_[argument.word]};
      if (target) trace_->add_access({{target, target + argument.size}, true});
    }
  }
  auto* bytes = reinterpret_cast<std::uint8_t*>(result_bytes_.data());
  marshaller.result_to_guest(world_, result_.data(), bytes);
  return &caller.answer(marshaller.layout, bytes, garbage_);
}

void Runner::explain(const emu::Stop& stop, const Marshaller& marshaller, Outcome& outcome) const {
  outcome.stop = stop;
  outcome.ending = Ending::unknown;
  std::string& problem = outcome.problem = describe(stop);
  const bool is_access = stop.kind == Kind::read_fault || stop.kind == Kind::write_fault;
  if (stop.kind == Kind::returned) {
    problem = "does not fit its declaration (a wrong binding): " +
              caller.explain_return(marshaller.layout);
  } else if (stop.kind == Kind::intercepted) {
    problem = fmt::format("called {} at {}, which the binding forbids",
                          routine_.forbidden[stop.tag - forbidden_tag].what, stop.at);
  } else if (stop.kind == Kind::unknown_import) {
    const emu::Import& import = image_.imports[stop.tag];
    problem = world_.arena.thunks().contains(stop.at)
                  ? how_to_declare(import)
                  : fmt::format(
                        "used the import {} as data; declare its slot, with the type that it "
                        "points to, as `.global<ptr<T>>(\"name\", {})`",
                        import.label(), import.slot);
  } else if (stop.kind == Kind::missing_code) {
    problem += fmt::format(
        "; if it is a function, stub it with a Callee; if not, end the run there with .exit({}, "
        "\"name\")",
        stop.at);
  } else if (stop.kind == Kind::read_fault && stop.page == world_.arena.stack().end &&
             !is_indexing(image_, stop.at)) {
    problem = fmt::format(
        "does not fit its declaration (a wrong binding): at {} it reads the stack beyond {}",
        stop.at,
        marshaller.layout.kind == Convention::Kind::fragment
            ? "its frame; give fragment() a larger one"
            : "its arguments; give the port another parameter, or check the convention");
  } else if (stop.kind != Kind::unsupported && stop.kind != Kind::changed_code) {
    outcome.ending = Ending::failed;
    if (stop.kind == Kind::out_of_budget)
      problem += "; narrow the inputs that bound its loops, or raise budget()";
    if (!is_access) return;
    if (!stop.page) problem += " (a null pointer; non_null() rules it out)";
    for (const Object& object : world_.schema.objects) {
      if (object.is_fixed || stop.page != object.region.end) continue;
      problem += fmt::format(
          " (past the end of {}; {})", object.name,
          object.buffer != none
              ? "tie its length to an input with length_of(), or lengthen it"
              : fmt::format("it has {} bytes: enlarge its struct, or declare a buffer()",
                            object.size));
    }
  }
}

bool Runner::call_for_port(std::uint32_t callee, const NativeWord* arguments, NativeWord* result,
                           Outcome& outcome) {
  const Marshaller& marshaller = calls_.marshallers[callee];
  struct Borrowed {
    void* native;
    AddressRange copy;
    bool written_back;
  };
  std::vector<Borrowed> borrowed;
  Address free =
      world_.arena.scratch().begin + emu::round_up(marshaller.layout.result.size + 1, 16);
  std::vector<std::uint32_t> words(marshaller.layout.words.size());
  for (const Marshaller::Argument& argument : marshaller.arguments) {
    const NativeWord* slots = arguments + argument.slot;
    std::uint32_t& word = words[argument.word];
    if (argument.passing == Parameter::Passing::value) {
      std::memcpy(&word, slots, argument.size);
      if (argument.size < 4 && argument.type->kind == Type::Kind::signed_integer) {
        word = static_cast<std::uint32_t>(
            static_cast<std::int32_t>(NumberSet(argument.type->kind, argument.size).number(word)));
      }
      continue;
    }
    std::uint64_t size = argument.size;
    if (argument.passing == Parameter::Passing::span)
      size *= (&word)[1] = static_cast<std::uint32_t>(slots[1]);
    if (const std::optional<Address> address = world_.to_guest(*slots)) {
      word = address->value;
      continue;
    }
    auto* native = reinterpret_cast<char*>(*slots);
    if (argument.type != nullptr && argument.type->is_character && argument.is_const &&
        argument.passing == Parameter::Passing::pointer) {
      size = std::strlen(native) + 1;
    }
    if (argument.type == nullptr || size + 16 > world_.arena.scratch().end - free) {
      outcome.ending = Ending::unknown;
      outcome.problem =
          "was passed the port's own memory, of an unknown or too large size; give the parameter a "
          "type";
      return false;
    }
    word = free.value;
    borrowed.push_back(
        {native, {free, free + static_cast<std::uint32_t>(size)}, !argument.is_const});
    std::memcpy(world_.memory.at(free), native, size);
    free = free + emu::round_up(static_cast<std::uint32_t>(size), 16);
  }

  world_.collect_globals();
  Outcome inner;
  {
    const Unguarded unguarded;
    caller.machine.budget = budget_;
    caller.machine.begin(garbage_ = garbage_cycle_[0]);
    finish(caller.call(targets_.callees[callee], marshaller.layout, words.data()), marshaller,
           inner);
  }
  if (inner.ending != Ending::finished || inner.exit) {
    outcome.ending = inner.ending == Ending::finished ? Ending::unknown : inner.ending;
    outcome.problem =
        inner.ending == Ending::finished ? "left by one of the routine's exits" : inner.problem;
    return false;
  }
  world_.lend_globals();
  marshaller.result_to_slots(world_, inner.result.data(), result, true);
  for (const auto& [native, copy, written_back] : borrowed) {
    if (written_back) std::memcpy(native, world_.memory.at(copy.begin), copy.size());
    const NativeWord offset = *result - world_.to_host(copy.begin, false);
    if (marshaller.result.passing != Parameter::Passing::value && offset < copy.size()) {
      *result = reinterpret_cast<NativeWord>(native) + offset;
    }
  }
  return true;
}

std::pair<std::size_t, std::optional<emu::Place>> Runner::locate(const Difference& difference,
                                                                 const Outcome& outcome) const {
  const auto place_of = [](const Location& location, std::uint32_t stack, std::uint32_t size) {
    if (location.reg)
      return emu::Place{emu::state_of(*location.reg) &
                        0x11111111ULL * ((1U << std::min(size, 4U)) - 1)};
    const Address slot{stack + static_cast<std::uint32_t>(location.offset)};
    return emu::Place{0, {{slot, slot + size}}};
  };
  const std::size_t end = trace_->steps.size();
  const emu::CallLayout& layout = marshaller_.layout;
  if (difference.kind == Difference::Kind::memory) return {end, emu::Place{0, {difference.memory}}};
  if (difference.kind == Difference::Kind::result) {
    if (outcome.exit) {
      const auto exit = std::ranges::find(routine_.exits, outcome.exit, &Routine::Exit::address);
      return {end,
              place_of(exit->outputs[difference.offset / 4].location, caller.machine.get(esp), 4)};
    }
    const std::uint32_t size = difference.type != nullptr ? difference.type->size : 4;
    const Address part = caller.result_area() + difference.offset;
    if (layout.result_pointer) return {end, emu::Place{0, {{part, part + size}}}};
    emu::Place place{layout.returns_in_x87() ? emu::x87_state : 0};
    for (std::uint32_t at = difference.offset;
         at < difference.offset + size && at / 4 < layout.result_registers.size(); ++at) {
      place.state |= emu::state_of(layout.result_registers[at / 4]) & 0x11111111ULL << at % 4;
    }
    return {end, place};
  }
  if (difference.kind != Difference::Kind::call || difference.offset >= call_steps_.size())
    return {end, {}};
  const std::size_t step = std::min(call_steps_[difference.offset], end - 1);
  if (!difference.word) return {step, {}};
  if (difference.memory.begin) return {step, emu::Place{0, {difference.memory}}};
  const Marshaller& callee =
      calls_.marshallers[calls_.read(outcome.calls)[difference.offset].callee];
  const Marshaller::Argument& argument =
      *std::ranges::find(callee.arguments, *difference.word, &Marshaller::Argument::word);
  return {step, place_of(callee.layout.words[argument.word],
                         trace_->steps[step].registers[static_cast<std::size_t>(esp)],
                         argument.passing == Parameter::Passing::value ? argument.size : 4)};
}

}  // namespace doppel
