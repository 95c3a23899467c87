#include <algorithm>

#include "emu/image/names.hpp"
#include "emu/support/suggest.hpp"
#include "emu/windows/runtime.hpp"
#include "harness/model/subject.hpp"
#include "harness/side/call_targets.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

/// Where calls to `target` arrive. One that is reached through a slot arrives at `thunk`.
Address connect(World& world, const emu::Image& image, const Target& target, Address thunk) {
  if (target.address) {
    image.require_code(target.address);
    return target.address;
  }
  std::vector<Address> slots;
  if (target.slot) slots.push_back(target.slot);
  const auto stem = [](std::string_view library) {
    return lower_case(library.substr(0, library.rfind('.')));
  };
  std::vector<std::string> names;
  for (const emu::Import& import : image.imports) {
    names.push_back(import.name);
    if (target.name != nullptr ? import.name == target.name
                               : target.library != nullptr && import.name.empty() &&
                                     import.ordinal == target.ordinal &&
                                     stem(import.library) == stem(target.library)) {
      slots.push_back(import.slot);
    }
  }
  if (slots.empty() && target.library != nullptr) {
    fail("{} does not import ordinal {} of {}", image.name, target.ordinal, target.library);
  }
  if (slots.empty() && target.name != nullptr) {
    if (closest(target.name, names) && !image.exports.contains(target.name) &&
        image.names.empty()) {
      fail("{} does not import {}{}", image.name, target.name, did_you_mean(target.name, names));
    }
    return emu::resolve(image, target.name);
  }
  for (const Address slot : slots) {
    if (!image.range().contains(slot)) fail("the slot {} is outside {}", slot, image.name);
    world.memory.set(slot, &thunk, sizeof thunk);
  }
  return thunk;
}

}  // namespace

CallTargets::CallTargets(World& world, const emu::Image& image)
    : entry(entry_of(world.schema.routine, image)) {
  const Routine& routine = world.schema.routine;
  if (routine.calls.size() + routine.forbidden.size() > emu::Arena::callee_limit) {
    fail("there are more than {} callees", emu::Arena::callee_limit);
  }
  const auto stop_at = [&](Address address, std::string_view what) {
    if (address == entry)
      fail("{} is at the routine's own entry, so none of its code would be compared", what);
    if (!stops.insert(address).second)
      fail("{} is declared twice; keep one declaration of {}", address, what);
  };
  std::uint32_t thunks = 0;
  for (const Routine::Call& call : routine.calls) {
    const Address thunk = world.arena.callee_thunk(thunks++);
    callees.push_back(connect(world, image, call.callee->target, thunk));
    stop_at(callees.back(), call.callee->name);
    if (call.answer == Routine::Call::Answer::original && callees.back() == thunk) {
      fail("{} has no code in {} to leave original; use stub() or model()", call.callee->name,
           image.name);
    }
  }
  for (const Routine::Forbidden& rule : routine.forbidden) {
    forbidden.push_back(connect(world, image, rule.target, world.arena.callee_thunk(thunks++)));
    stop_at(forbidden.back(), rule.what);
  }
  for (const Routine::Exit& exit : routine.exits) {
    image.require_code(exit.address);
    stop_at(exit.address, "the exit " + exit.name);
  }
  for (const Routine::RuntimeCopy& copy : routine.runtime) {
    image.require_code(copy.address);
    if (emu::find_runtime_function(copy.name) == nullptr) {
      fail("there is no model of {}; declare it as a Callee, with stub() or model()", copy.name);
    }
    stop_at(copy.address, copy.name);
  }
}

}  // namespace doppel
