#include "emu/cpu/selections.hpp"

namespace doppel::emu {

void Selections::count(Address address, Condition condition, std::uint32_t eflags) {
  const std::uint64_t key = Edges::key_of({address, holds(condition, eflags)});
  Edges::Entry* entry = &edges_.find(key);
  if (entry->key != key) entry = &edges_.add(key, 0);
  if (entry->is_unaccepted()) edges_.hold(*entry);
  if (counters_ != nullptr) ++counters_[entry->counter];
}

// For the sake of `Engine::eflags`, a hook reaches back to the start of each block that leads to
// its selection.
void Selections::watch(const Instruction& instruction, Address block) {
  Watch& watch = watches_[instruction.address];
  if (watch.finished || ignored_.contains(instruction.address)) return;
  if (watch.from && watch.from <= block) return;
  watch.owner = this;
  watch.address = instruction.address;
  watch.condition = *instruction.condition;
  watch.from = block;
  stale_ = true;
}

void Selections::on_instruction(uc_engine*, std::uint64_t address, std::uint32_t, void* data) {
  const Watch& watch = *static_cast<Watch*>(data);
  if (address != watch.address.value) return;
  watch.owner->count(watch.address, watch.condition, watch.owner->engine_.eflags());
}

void Selections::unwatch(Watch& watch) {
  stale_ |= watch.hook != 0;
  watch.from = {};
}

void Selections::retire_finished() {
  const std::set<Choice>& accepted = edges_.accepted_outcomes();
  for (auto& [address, watch] : watches_) {
    if (watch.finished) {
      unwatch(watch);
    } else {
      watch.finished = accepted.contains({address, false}) && accepted.contains({address, true});
    }
  }
}

void Selections::ignore(Address address) {
  ignored_.insert(address);
  if (const auto found = watches_.find(address); found != watches_.end()) unwatch(found->second);
}

void Selections::forget_all() {
  for (auto& [address, watch] : watches_) unwatch(watch);
  update_hooks();
  watches_.clear();
}

void Selections::update_hooks() {
  for (auto& [address, watch] : watches_) {
    if (watch.from == watch.hooked_from) continue;
    if (watch.hook != 0) engine_.unhook(std::exchange(watch.hook, 0));
    if (watch.from) {
      watch.hook =
          engine_.hook(UC_HOOK_CODE, &on_instruction, &watch, watch.from.value, address.value);
    }
    watch.hooked_from = watch.from;
  }
  stale_ = false;
}

}  // namespace doppel::emu
