#include <algorithm>

#include "emu/support/format.hpp"
#include "harness/invent/side.hpp"

namespace doppel::diff {
namespace {

constexpr std::uint32_t most_arguments = 32;
/// Of a tail call through a pointer, which shows nothing of its arguments.
constexpr std::uint32_t likely_arguments = 8;

Location stack_argument(std::uint32_t index) {
  return slot(static_cast<std::int32_t>(4 * index + 4));
}

}  // namespace

std::optional<Address> InventedSide::answer(const Callee& callee) {
  const Address entry_esp = stack();
  if (!arena_.stack().contains(entry_esp) ||
      !arena_.stack().contains(entry_esp + 4 * most_arguments)) {
    halt(Observation::Ending::faulted, "left its stack", shadow.flag_sources);
    return {};
  }
  // The callee's own frame ends here, and so does that of a function that jumps to it.
  while (!frames_.empty() && frames_.back().entry_esp <= entry_esp) frames_.pop_back();
  memory.is_in_library = !frames_.empty() && frames_.back().is_library;
  memory.site = memory.memory.read<Address>(entry_esp);
  std::optional<Address> back = memory.site;

  std::string_view name = world_->places[callee.region].name;
  name = name.ends_with("()") && !callee.pair ? name.substr(0, name.size() - 2) : "";
  const auto [found, is_new] =
      by_name_.try_emplace(name.empty() ? 0 : world_->places[callee.region].hash);
  if (is_new && !name.empty())
    found->second = {emu::find_runtime_function(name), emu::find_known_function(name),
                     has_own_answer(name)};
  const auto [model, known, is_answered_here] = found->second;
  const bool is_modelled = model != nullptr && model->start == nullptr;
  if ((is_answered_here || is_modelled) && !plan_->modelled.contains(name))
    plan_->modelled.emplace(name);
  std::uint32_t popped = 0;
  try {
    if (is_answered_here) {
      call_runtime(name, callee);
    } else if (is_modelled) {
      back = call_model(*model, callee);
      popped = stack() - entry_esp - 4;
    } else {
      models_.trace_stub(callee.address);
      popped = callee.pair        ? call_paired(callee)
               : known != nullptr ? call_known(callee, *known)
                                  : call_unknown(callee);
    }
  } catch (const emu::BadAccess& access) {
    halt(Observation::Ending::faulted,
         fmt::format("passed {} to {}, at {}", access.address, name, memory.site), 0);
    blame_arguments(access.address);
  } catch (const emu::Inexact& inexact) {
    halt(Observation::Ending::too_large, fmt::format("called {} {}", name, inexact.reason), 0);
    blame_arguments({});
  } catch (const emu::DivideError&) {
    halt(Observation::Ending::faulted, fmt::format("had a divide error in {}", name), 0);
    blame_arguments({});
  }
  if (!memory.fault.empty() && !is_halted_) {
    halt(Observation::Ending::faulted, fmt::format("{}, in {}", memory.fault, name), 0);
    blame_arguments({});
  }
  followed_ = trace.steps.size();
  shadow.operands.resize(followed_);
  if (is_halted_ || observation.ending == Observation::Ending::ended) return {};
  has_jumped_ = false;
  for (Address word = entry_esp + 4; word < entry_esp + 4 * most_arguments; word = word + 4) {
    LazyMemory::Cell& cell = memory.stack_cell(word);
    if (cell.role == LazyMemory::Cell::Role::stored_argument) cell.role = {};
  }
  observation.unread = 0;

  machine_.set(esp, (entry_esp + 4 + popped).value);
  memory.forget_stack_below(stack());
  return back;
}

Call& InventedSide::log_call(RegionId callee) {
  const std::size_t known = observation.stores.size();
  memory.report_stores(observation.stores);
  const RegionId answer = world_->places.derived(callee, "#", ++call_counts_[callee]);
  // A callee can also reach a local through a pointer that has been stored.
  for (std::size_t at = known; at < observation.stores.size(); ++at) {
    Store& store = observation.stores[at];
    if (arena_.stack().contains(store.word.anchor) && store.word.mask == ~0U)
      show_local(store.word, world_->places.behind(store.place), {}, 1);
  }
  return observation.calls.emplace_back(Call{.callee = callee,
                                             .answer = answer,
                                             .step = now() - 1,
                                             .stores_before = observation.stores.size()});
}

const InventedSide::SiteFacts& InventedSide::site_facts() {
  const auto [known, added] = sites_.try_emplace(memory.site.value);
  if (!added || !binary_.image.is_code(memory.site)) return known->second;
  constexpr std::uint32_t call_size = 5;
  const emu::Instruction call{.address = memory.site - call_size, .size = call_size};
  const emu::CallerUse use = emu::use_by_callers(binary_.image, std::array{call.address});
  const emu::StateSet read = use.read;
  return known->second = {emu::takes_x87_result(binary_.image, call),
                          (read & emu::state_of(edx)) != 0,
                          (read & emu::state_of(eax)) == emu::al_state,
                          use.ignoring > 0 && (read & emu::state_of(eax)) == 0};
}

std::uint32_t InventedSide::popped_at_site() {
  if (frames_.empty() || frames_.back().last == nullptr || !frames_.back().function) return 0;
  const auto& popped = binary_.usage.popped_in(frames_.back().function);
  const auto found = popped.find(frames_.back().last->address);
  return found != popped.end() ? found->second : 0;
}

/// The dwords above the return address that have been set, and that the caller has no other use
/// for.
std::uint32_t InventedSide::outgoing_dwords() {
  if (frames_.empty()) return 0;
  const std::vector<emu::FrameMark>& marks = marks_of(frames_.back());
  std::uint32_t count = 0;
  for (Address word = stack() + 4; count < most_arguments; word = word + 4, ++count) {
    const LazyMemory::Cell& cell = memory.stack_cell(word);
    const auto is_marked = [&](const emu::FrameMark& mark) {
      // Clang fills in arguments through a copy of ESP.
      return mark.address - word < 4 && (count > 0 || mark.kind != emu::FrameMark::Kind::taken);
    };
    const bool is_pushed = cell.role == LazyMemory::Cell::Role::pushed_argument;
    if (cell.role == LazyMemory::Cell::Role::none || (is_pushed && cell.tag.is(Tag::garbage)) ||
        std::ranges::any_of(marks, is_marked))
      break;
  }
  return count;
}

bool InventedSide::is_tail_call() const {
  return frames_.empty() || frames_.back().last == nullptr ||
         frames_.back().last->next() != memory.site;
}

void InventedSide::note_beyond(Call& call, std::uint32_t first) {
  constexpr std::uint32_t most = 8;
  for (std::uint32_t index = first; index < first + most; ++index) {
    const Address word = stack() + 4 + 4 * index;
    if (!arena_.stack().contains(word) || memory.stack_cell(word).written == 0) break;
    call.beyond.push_back(word_at(stack_argument(index)));
  }
}

void InventedSide::give_result(const Call& call, bool sets_eax, bool is_real) {
  const SiteFacts facts = site_facts();
  if (facts.takes_real) plan_->returns_real.insert(call.callee);
  if (is_real || plan_->returns_real.contains(call.callee)) {
    const RegionId region = world_->places.derived(call.answer, ".real");
    // A float is also a double, so this suits a callee of either type.
    world_->inventor.hint_for({region, 0}, {}, 4).kind = Hint::Kind::single;
    const auto [bits, tag] = memory.take({region, 0});
    machine_.push_x87(std::bit_cast<float>(bits));
    shadow.push_real(tag);
  }
  const auto set = [&](Register reg, std::int32_t offset) {
    const auto [bits, tag] = memory.take({call.answer, offset});
    memory.reads.back().call = Places::none;
    machine_.set(reg, bits);
    shadow[reg] = tag;
  };
  if (Hint& hint = world_->inventor.hint_for({call.answer, 0}, memory.site, 4);
      facts.takes_byte && hint.kind == Hint::Kind::number)
    hint.kind = Hint::Kind::flag;
  if (sets_eax) set(eax, 0);
  if (sets_eax && facts.takes_edx) set(edx, 4);
}

/// A callee that is not known to write anywhere may still write what it is given.
void InventedSide::apply_effects(const Call& call, bool writes_anywhere) {
  std::optional<std::vector<RegionId>> only;
  if (!writes_anywhere) {
    only.emplace();
    for (const Word& word : call.arguments) {
      if (word.anchor) only->push_back(world_->spot_at(Address{word.bits}, build).region);
    }
  }
  for (const Effect& effect : world_->loaded->effects) {
    if (effect.call != call.answer || memory.limit_of(effect.place.region) == 0U) continue;
    const Address address = world_->address_of(effect.place.region, build) +
                            static_cast<std::uint32_t>(effect.place.offset);
    if (world_->spot_at(address, build).left < 4 || !memory.memory.allows_writes(address)) continue;
    memory.apply(address, effect);
  }
  memory.note_call(call.answer, std::move(only));
}

std::uint32_t InventedSide::call_paired(const Callee& callee) {
  const Signature& signature = signatures_.of(*callee.pair);
  const emu::Usage& usage = binary_.usage.of(callee.address);
  const Counterparts& pair = pairing_[*callee.pair];
  const bool writes = std::ranges::any_of(both_builds, [&](Build each) {
    return pairing_.binary(each).writes_memory(pair.start(each));
  });
  auto count = static_cast<std::uint32_t>(signature.arguments.size());
  if (signature.may_take_more && !is_tail_call())
    count = std::max(signature.fixed_count, signature.register_count[build] + outgoing_dwords());

  Call& call = log_call(callee.region);
  call.pair = callee.pair;
  call.is_count_known = !signature.may_take_more || !is_tail_call();
  for (std::uint32_t index = 0; index < std::min(count, most_arguments); ++index) {
    const Signature::Argument use = index < signature.arguments.size()
                                        ? signature.arguments[index]
                                        : Signature::Argument{.size = 4};
    if (use.size == 0) {
      call.arguments.push_back({.mask = 0});
      continue;
    }
    const Reach reach{
        use.read, use.written, false, false, writes && use.read == 0 && use.written == 0, !writes};
    call.arguments.push_back(
        argument(signature.location_of(index, build), call.answer, index, reach));
    // It may be left over from an earlier call.
    if (signature.may_take_more && index >= signature.fixed_count)
      call.arguments.back().is_constant = false;
    call.arguments.back().mask =
        static_cast<std::uint32_t>((1ULL << 8 * std::min<std::uint32_t>(use.size, 4)) - 1);
  }
  if (signature.may_take_more)
    note_beyond(call, count - std::min(count, signature.register_count[build]));
  if (std::ranges::any_of(both_builds, [&](Build each) {
        return pairing_.binary(each).never_returns(pair.start(each));
      })) {
    observation.ending = Observation::Ending::ended;
    return 0;
  }
  if (writes) apply_effects(call, true);
  call.drops_result = site_facts().drops_eax;
  // A caller in the same file may count on the registers that its callee leaves alone.
  const bool keeps_eax = usage.exit && usage.coherent &&
                         (*usage.exit)[eax] == emu::Value::of_input(std::to_underlying(eax));
  give_result(call, !keeps_eax, usage.exit && usage.exit->x87_depth > 0);
  return usage.popped.empty() ? popped_at_site() : *usage.popped.begin();
}

std::uint32_t InventedSide::call_known(const Callee& callee, const emu::KnownFunction& known) {
  const std::uint32_t count =
      known.variadic ? std::max(known.dwords, outgoing_dwords()) : known.dwords;
  std::vector<std::uint32_t> words(known.dwords);
  for (std::uint32_t index = 0; index < known.dwords; ++index)
    words[index] = word_at(stack_argument(index)).bits;
  Call& call = log_call(callee.region);
  for (std::uint32_t index = 0; index < count; ++index) {
    Reach reach{.is_unknown = true};
    if (const emu::BufferArgument* buffer = known.buffer_at(index)) {
      const emu::BufferArgument::Extent extent = buffer->extent(words);
      const auto size = static_cast<std::uint32_t>(
          std::min<std::uint64_t>(extent.bytes.value_or(~0U), emu::page_size));
      reach = {buffer->read ? size : 0, buffer->written && !extent.terminated ? size : 0, true,
               extent.terminated && buffer->unit == 1};
    }
    call.arguments.push_back(argument(stack_argument(index), call.answer, index, reach));
  }
  if (!known.returns) {
    observation.ending = Observation::Ending::ended;
    return 0;
  }
  if (known.variadic || std::ranges::any_of(known.buffers, &emu::BufferArgument::written) ||
      known.name == "qsort")
    apply_effects(call, false);
  give_result(call, true, known.result == emu::KnownFunction::Result::st0);
  return known.passing == emu::KnownFunction::Passing::stdcall ? 4 * known.dwords : 0;
}

std::uint32_t InventedSide::call_unknown(const Callee& callee) {
  const std::uint32_t popped = popped_at_site();
  const Region& region = world_->places[callee.region];
  const bool is_final = !is_tail_call() && binary_.usage.flow_of(frames_.back().function)
                                               .final_calls.contains(frames_.back().last->address);
  const std::uint32_t count = popped != 0 && !is_final ? std::min(popped / 4, most_arguments)
                              : is_tail_call()         ? likely_arguments
                                                       : outgoing_dwords();

  Call& call = log_call(callee.region);
  call.is_count_known = !is_tail_call();
  for (std::uint32_t index = 0; index < count; ++index)
    call.arguments.push_back(
        argument(stack_argument(index), call.answer, index, {.is_unknown = true}));
  note_beyond(call, count);
  // A virtual call's `this` is the object that the table was read from.
  const Place table = world_->places[region.pointer.region].pointer;
  const Spot object = world_->spot_at(Address{machine_.get(ecx)}, build);
  const bool is_member = region.name.starts_with("_ZN") ||
                         (region.name.starts_with('?') && region.name.contains("AE"));
  call.passes_this = (is_member && popped == 4 * count) ||
                     (table.region != Places::none && object.place() == table &&
                      (count == 0 || call.arguments[0].bits != machine_.get(ecx)));
  for (const Register reg : {ecx, edx}) {
    std::optional<Word>& word = call.registers[reg == ecx ? 0 : 1];
    const bool is_plain_import = region.name.ends_with("()") && !region.name.contains('@') &&
                                 !region.name.contains('#') && !is_member;
    if (shadow[reg].is(Tag::garbage) || is_plain_import) continue;
    word = word_at(reg);
    word->is_garbage = (observation.unread & emu::state_of(reg)) == 0;
  }
  if (is_final) {
    observation.ending = Observation::Ending::ended;
    return 0;
  }
  apply_effects(call, !region.name.ends_with("()"));
  give_result(call, true, false);
  return popped;
}

}  // namespace doppel::diff
