#include "harness/invent/side.hpp"

#include <algorithm>

#include "emu/support/format.hpp"
#include "emu/support/words.hpp"
#include "harness/model/float_modes.hpp"

namespace doppel::diff {
namespace {

using Ending = Observation::Ending;

/// Room for the arguments, above the return address.
constexpr std::uint32_t argument_space = 0x400;

/// Whether a copy of the runtime can simply be run: it needs nothing that start-up code has set.
bool is_self_contained(const RuntimeCopy& copy) {
  const emu::RuntimeFunction* model = emu::find_runtime_function(copy.name);
  return copy.name.empty() ||
         (model != nullptr && model->known->reals == 0 && model->compute == nullptr &&
          !copy.name.contains("printf") &&
          !is_one_of(copy.name,
                     "malloc calloc realloc free rand srand _strdup _wcsdup qsort bsearch"));
}

}  // namespace

const Signature& Signatures::of(PairId function) {
  const auto [known, added] = known_.try_emplace(function);
  if (added) known->second = signature_of(pairing_, function);
  return known->second;
}

InventedSide::InventedSide(const Pairing& pairing, Build own, const emu::Arena& arena,
                           Signatures& signatures)
    : build(own),
      memory(pairing, own, arena, trace),
      shadow(memory, pairing.binary(own), own, trace),
      pairing_(pairing),
      binary_(pairing.binary(own)),
      signatures_(signatures),
      arena_(arena),
      // One runtime answers both builds, so that only their own code can differ.
      version_(pairing.image(original).linker_version[0] == 2
                   ? emu::RuntimeVersion::universal
                   : emu::linked_runtime_version(pairing.image(original))),
      machine_(memory.memory, arena, {.trace = &trace, .escort = this}),
      models_(machine_, memory.memory, arena, &trace) {
  for (const Address entry : pairing.entries[own])
    known_entries_[entry.value].pair = pairing.function_at(own, entry);
  for (const auto& [entry, copy] : pairing.runtime[own]) {
    known_entries_[entry.value].copy = &copy;
    known_entries_[entry.value].is_library = is_self_contained(copy);
  }
}

std::array<std::uint32_t, 8> InventedSide::registers() const {
  std::array<std::uint32_t, 8> values{};
  for (const Register reg : all_registers) values[std::to_underlying(reg)] = machine_.get(reg);
  return values;
}

void InventedSide::start(std::uint8_t garbage) {
  const Address entry = pairing_[plan_->function].start(build);
  const Address entry_esp = arena_.stack().end - argument_space;
  trace.clear();
  entered.assign({{entry}});
  frames_.assign({{entry, entry_esp}});
  call_counts_.clear();
  followed_ = 0;
  is_halted_ = has_jumped_ = false;
  Observation fresh;
  // The lists keep their memory.
  std::swap(fresh.stores, observation.stores);
  fresh.stores.clear();
  observation = std::move(fresh);

  const std::uint32_t word = garbage * 0x01010101U;
  machine_.edges.accept();
  machine_.begin(word);
  machine_.budget = INT64_MAX / 2;
  constexpr std::uint16_t single_precision = 0x007F;
  if (plan_->rounds_to_float) machine_.set_x87_control(single_precision);
  models_.begin(0);
  for (const Register reg : all_registers) machine_.set(reg, word);
  machine_.set(esp, entry_esp.value);
  memory.begin(*world_, garbage, entry_esp,
               [this](std::uint32_t offset) { return plan_->signature.index_at(offset, build); });
  shadow.begin(*world_, observation);
  memory.put(entry_esp, arena_.return_thunk().value, {.anchor = arena_.return_thunk()});
  memory.site = {};
  std::int32_t offset = 0;
  for (const Signature::Argument& argument : plan_->signature.arguments) {
    if (const std::optional<Register> reg = argument.location[build].reg) {
      const auto [bits, tag] = memory.take({Places::arguments, offset});
      machine_.set(*reg, bits);
      shadow[*reg] = tag;
    }
    offset += 4;
  }
}

const Observation& InventedSide::run(InventedWorld& world, Plan& plan, std::uint8_t garbage,
                                     std::size_t budget) {
  world_ = &world;
  plan_ = &plan;
  budget_ = budget;
  start(garbage);
  for (std::optional<Address> next = frames_[0].function; next && !is_halted_;) {
    callee_.reset();
    const emu::Stop& stop = machine_.run(*next);
    catch_up();
    if (stop.kind != emu::Stop::Kind::intercepted) {
      end_with(stop);
      break;
    }
    next = callee_ ? answer(*callee_) : std::nullopt;
  }
  if (!memory.fault.empty() && observation.is_finished())
    halt(Ending::faulted, memory.fault, shadow.flag_sources);
  memory.report_stores(observation.stores);
  memory.report_loose(observation.loose);
  return observation;
}

void InventedSide::catch_up() {
  for (; followed_ < trace.steps.size(); ++followed_) {
    const emu::Step& step = trace.steps[followed_];
    const emu::Instruction& instruction = *step.instruction;
    shadow.follow(followed_);
    if (instruction.flow == emu::Flow::branch) observation.unread = 0;
    if (!instruction.is_padding()) {
      // Reading any part of a register shows that it was not set for the caller.
      for (const Register reg : {eax, ecx, edx}) {
        if ((instruction.reads & emu::state_of(reg)) != 0)
          observation.unread &= ~emu::state_of(reg);
      }
      if (!instruction.is(emu::Op::pop, emu::Op::div, emu::Op::idiv))
        observation.unread |= instruction.writes;
    }
    has_jumped_ = instruction.flow != emu::Flow::next && instruction.flow != emu::Flow::ret;
    if (frames_.empty()) continue;
    frames_.back().last = &instruction;
    frames_.back().esp = step.esp();
    if (instruction.flow == emu::Flow::call && instruction.target != instruction.next()) {
      frames_.push_back({{}, step.esp() - 4, frames_.back().is_library});
    } else if (instruction.flow == emu::Flow::ret && frames_.size() > 1) {
      frames_.pop_back();
      memory.is_in_library = frames_.back().is_library;
      memory.forget_stack_below(stack());
      for (Address word = stack();
           arena_.stack().contains(word) &&
           memory.stack_cell(word).role == LazyMemory::Cell::Role::stored_argument;
           word = word + 4)
        memory.stack_cell(word).role = {};
    }
  }
}

bool InventedSide::halt(Ending ending, std::string problem, std::uint64_t sources) {
  observation.ending = memory.is_exhausted() ? Ending::too_large : ending;
  observation.problem = std::move(problem);
  if (observation.cure.kind == Repair::Kind::none)
    observation.cure = {.kind = Repair::Kind::tame, .sources = sources};
  is_halted_ = true;
  return false;
}

/// What decides the loop is among the last comparisons.
bool InventedSide::halt_loop() {
  constexpr std::size_t last_steps = 200;
  std::uint64_t sources = shadow.flag_sources;
  for (std::size_t at = trace.steps.size() - std::min(trace.steps.size(), last_steps);
       at + 2 < trace.steps.size(); ++at) {
    const emu::Instruction& instruction = *trace.steps[at].instruction;
    if ((instruction.writes & emu::flags_state) == 0 ||
        (trace.steps[at + 1].instruction->flow != emu::Flow::branch &&
         trace.steps[at + 2].instruction->flow != emu::Flow::branch))
      continue;
    const Operands& operands = shadow.operands[at];
    sources |= operands.sources;
    if (!instruction.is(emu::Op::cmp) || (!operands.is_pointer[0] && !operands.is_pointer[1]))
      continue;
    // A pointer that walks an array never gets to an end that lies in another object.
    const auto value = [&](std::size_t index) {
      return Address{static_cast<std::uint32_t>(
          trace.value_of(trace.steps[at], instruction.operands[index]).value_or(0))};
    };
    for (const std::size_t end : {0UZ, 1UZ}) {
      const std::size_t walker = 1 - end;
      if (operands.base[end] == 0 || !operands.is_pointer[walker] || operands.is_exact[walker] ||
          operands.base[walker] == 0 ||
          (operands.is_pointer[end] ? world_->are_together(value(end), value(walker), build)
                                    : !operands.is_exact[end]))
        continue;
      const Address start{memory.reads[operands.base[walker] - 1].bits};
      const Address moved{memory.reads[operands.base[end] - 1].bits};
      observation.doubt = {Repair::Kind::join, operands.base[end], start - (value(end) - moved),
                           value(walker) > start ? 48 : -48};
    }
  }
  observation.cure = {.kind = Repair::Kind::end, .sources = sources};
  return halt(Ending::out_of_budget, fmt::format("ran for more than {} instructions", budget_),
              sources);
}

/// Control has been passed to `next`. False if that is a callee which is not to run.
bool InventedSide::enters(const emu::Instruction& next) {
  Frame& frame = frames_.back();
  const bool is_called = !frame.function;
  const auto found = known_entries_.find(next.address.value);
  const bool is_known = found != known_entries_.end();
  if (!is_called && (!is_known || next.address == frame.function)) return true;
  const auto [pair, copy, is_library] = is_known ? found->second : Entry{};
  if (pair && !is_library && !plan_->runs.contains(*pair) && !signatures_.of(*pair).is_rewritten) {
    callee_ = {next.address, world_->places.of_pair(*pair), pair};
  } else if (copy != nullptr && !is_library && (!pair || plan_->runs.contains(*pair))) {
    callee_ = {next.address, world_->places.named(copy->name + "()")};
    if (copy->basis == RuntimeCopy::Basis::callers) plan_->guesses[build].insert(next.address);
  }
  if (callee_) return false;
  // A linker's thunk is no function.
  if (next.flow == emu::Flow::jump && !is_known && next.target) return true;
  if (is_called) frame.function = next.address;
  frame.is_library |= is_library;
  memory.is_in_library = frame.is_library;
  if (!std::ranges::contains(entered, next.address, &Entered::function))
    entered.push_back({next.address, frame.is_library});
  return true;
}

/// Makes a call or a jump whose target is an import or an invented pointer.
bool InventedSide::leaves_image(const emu::Instruction& next) {
  const emu::Operand& operand = next.operands[0];
  const std::array<std::uint32_t, 8> values = registers();
  const auto of = [&](std::optional<Register> reg) {
    return reg ? values[std::to_underlying(*reg)] : 0;
  };
  Address target{of(operand.reg)};
  Tag tag = shadow[operand.reg];
  Address place;
  if (operand.kind == emu::Operand::Kind::memory) {
    place = Address{operand.value + of(operand.base) + of(operand.index) * operand.scale};
    if (!memory.memory.is_readable(place, 4)) return false;
    memory.supply({place, place + 4}, false);
    target = memory.memory.read<Address>(place);
    tag = memory.tag_at({place, place + 4});
  }
  if (binary_.image.can_run(target) && (tag.anchor || tag.base == 0)) return false;
  const Spot spot = world_->spot_at(target, build);
  if (!arena_.objects().contains(target) || spot.region == Places::none) {
    if (shadow.check_pointer(tag.anchor ? Tag{.sources = tag.sources | shadow.flag_sources} : tag,
                             {}, next.address))
      return false;
    halt(Ending::faulted,
         fmt::format("called {}, where there is no code, at {}", target, next.address), 0);
    return true;
  }
  trace.steps.push_back({&next, values, 0, {}, static_cast<std::uint32_t>(trace.accesses.size())});
  if (place) trace.add_access({{place, place + 4}, false, target.value});
  if (next.flow == emu::Flow::call) {
    machine_.set(esp, stack().value - 4);
    if (arena_.stack().contains(stack()))
      memory.put(stack(), next.next().value, {.anchor = next.next()});
  }
  callee_ = {target, spot.region};
  return true;
}

bool InventedSide::admits(const emu::Instruction& next) {
  catch_up();
  if (!memory.fault.empty())
    return halt(Ending::faulted, fmt::format("{}, at {}", memory.fault, memory.site),
                shadow.flag_sources);
  if (trace.steps.size() > budget_) return halt_loop();
  memory.site = next.address;
  if (std::exchange(has_jumped_, false) && !enters(next)) return false;
  if (!shadow.check(next, registers())) {
    is_halted_ = true;
    return false;
  }
  const bool is_indirect =
      (next.flow == emu::Flow::call || next.flow == emu::Flow::jump) && !next.target;
  return !is_indirect || !leaves_image(next);
}

void InventedSide::end_with(const emu::Stop& stop) {
  using enum emu::Stop::Kind;
  if (stop.kind == returned) return finish();
  // A jump through a table that has been overrun leads to bytes that are no code at all.
  const bool is_astray = stop.tag == std::to_underlying(emu::Stop::Reason::undecodable) &&
                         !trace.steps.empty() &&
                         !binary_.usage.flow_of(frames_.back().function)
                              .instructions.contains(trace.steps.back().instruction->address);
  const bool is_unknown =
      stop.kind == changed_code ||
      (stop.kind == unsupported && binary_.image.is_code(stop.at) && !is_astray);
  halt(is_unknown ? Ending::unknown : Ending::faulted, emu::describe(stop),
       shadow.operands.empty() ? 0 : shadow.operands.back().sources | shadow.flag_sources);
}

void InventedSide::finish() {
  frames_.clear();
  observation.eax = word_at(eax);
  observation.edx = word_at(edx);
  if (machine_.x87_depth() > 0) observation.real = machine_.pop_x87();
  observation.float_modes =
      changed_float_modes(machine_.initial_float_modes(), machine_.float_modes());
}

}  // namespace doppel::diff
