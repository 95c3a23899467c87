#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "emu/trace/trace.hpp"

namespace doppel::emu {

/// Where a value is at some moment: in CPU state, in memory, or both.
struct Place {
  StateSet state = 0;
  std::vector<AddressRange> memory;
};

/// The steps before `end` that the value in `place` was computed from, latest first. Registers
/// that only form an address are not followed.
std::vector<std::size_t> slice(const Trace& trace, std::size_t end, const Place& place,
                               std::size_t limit = 64);

/// The first of a slice's steps that does more than move the value; or else its first.
std::optional<std::size_t> producer(const Trace& trace, const std::vector<std::size_t>& slice);

/// Given two runs of one case that differ only in garbage, the step at which garbage that decides
/// `place` before `place_step` (or a branch) was read from uninitialised stack or an unset
/// register.
std::optional<std::size_t> garbage_source(const Trace& first, const Trace& second,
                                          std::size_t place_step, const Place& place);

}  // namespace doppel::emu
