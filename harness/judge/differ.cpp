#include "harness/judge/differ.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "emu/windows/heap.hpp"
#include "harness/judge/heap_order.hpp"
#include "harness/model/float_modes.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

/// Memory as a side left it.
std::uint8_t byte_after(const emu::Memory& memory, const emu::Changes& changes, Address address) {
  const Address line{address.value / emu::ChangedLine::size * emu::ChangedLine::size};
  const auto found = std::ranges::lower_bound(changes, line, {}, &emu::ChangedLine::address);
  return found != changes.end() && found->address == line ? found->bytes[address - line]
                                                          : *memory.at(address);
}

bool has_pointee(const Outcome& outcome, std::uint32_t call, std::size_t argument) {
  return std::ranges::any_of(PointeeLog::read(outcome.pointees),
                             [&](const PointeeLog::Entry& entry) {
                               return entry.header.call == call &&
                                      entry.header.argument == argument && entry.header.size > 0;
                             });
}

/// Some bytes around `at`.
std::string excerpt(std::span<const std::uint8_t> bytes, std::size_t at, bool is_text) {
  constexpr std::size_t width = 48;
  const std::size_t first = at < width ? 0 : at - width / 2;
  std::span<const std::uint8_t> part = bytes.subspan(first, std::min(width, bytes.size() - first));
  const bool is_cut = first + part.size() < bytes.size();
  if (is_text && !part.empty() && part.back() == 0) part = part.first(part.size() - 1);
  return fmt::format("{}{}{}", first > 0 ? fmt::format("from byte {}: ", first) : "",
                     is_text ? quote(part) : "hex " + to_hex(part), is_cut ? "..." : "");
}

}  // namespace

std::string Differ::way_out(const Outcome& outcome) const {
  if (outcome.ending != Outcome::Ending::finished) return outcome.problem;
  const std::vector<Routine::Exit>& exits = world_.schema.routine.exits;
  const auto exit = std::ranges::find(exits, outcome.exit, &Routine::Exit::address);
  if (exit != exits.end()) return fmt::format("left by {} ({})", exit->name, exit->address);
  if (outcome.result.empty()) return "returned";
  const bool typed = marshaller_.result.passing == Parameter::Passing::value;
  const Type& type = typed ? *marshaller_.result.type : internal::type_of<std::int32_t>();
  if (outcome.result.size() != type.size) return "returned";
  return "returned " + format_value(type, outcome.result.data());
}

Difference Differ::value(Difference::Kind kind, std::string name, const Type& type,
                         const std::uint8_t* original, const std::uint8_t* port) const {
  Difference difference{.kind = kind,
                        .name = std::move(name),
                        .type = &type,
                        .original_bits = load_bits(original, type.size),
                        .port_bits = load_bits(port, type.size)};
  const auto format = [&](const std::uint8_t* bytes, std::uint64_t bits) {
    if (type.kind == Type::Kind::floating)
      return fmt::format("{} (0x{:0{}X})", format_value(type, bytes), bits, 2 * type.size);
    const Address address{static_cast<std::uint32_t>(bits)};
    if (type.kind != Type::Kind::pointer) return format_value(type, bytes);
    return address == Marshaller::local ? "a pointer to the port's own memory"
                                        : world_.format_address(address);
  };
  difference.original = format(original, difference.original_bits);
  difference.port = format(port, difference.port_bits);
  return difference;
}

/// Whether the original passes a constant of its image, and the port the same from its own memory.
bool Differ::is_own_copy(const Marshaller::Argument& argument,
                         std::span<const std::uint8_t> original, std::span<const std::uint8_t> port,
                         bool has_pointee) const {
  if (argument.passing == Parameter::Passing::value || original.size() < 4 || port.size() < 4)
    return false;
  const Address address{static_cast<std::uint32_t>(load_bits(original.data(), 4))};
  const bool is_constant = address && !world_.arena.range().contains(address) &&
                           world_.object_at(address) == none &&
                           !(world_.undeclared && world_.undeclared->contains(address));
  return is_constant && load_bits(port.data(), 4) == Marshaller::local.value &&
         (has_pointee || original.size() > 4) &&
         std::ranges::equal(original.subspan(4), port.subspan(4));
}

std::optional<Difference> Differ::in_pointees(const Outcome& original, const Outcome& port) const {
  if (original.pointees == port.pointees) return {};
  std::optional<Difference> uncertain;
  const std::vector<PointeeLog::Entry> expected = PointeeLog::read(original.pointees);
  const std::vector<PointeeLog::Entry> seen = PointeeLog::read(port.pointees);
  for (const auto& [left, right] : std::views::zip(expected, seen)) {
    const auto at = static_cast<std::size_t>(std::ranges::mismatch(left.bytes, right.bytes).in1 -
                                             left.bytes.begin());
    if (at == left.bytes.size() && std::ranges::equal(left.changes, right.changes)) continue;
    Difference difference{Difference::Kind::result, "what the result points to"};
    const Marshaller::Argument* argument = &marshaller_.result;
    if (left.header.call != none) {
      const std::uint32_t index = calls_.read(original.calls).at(left.header.call).callee;
      const CalleeDeclaration& callee = *world_.schema.routine.calls[index].callee;
      argument = &calls_.marshallers[index].arguments.at(left.header.argument);
      difference = {Difference::Kind::call,
                    fmt::format("call {}, to {}: what {} points to", left.header.call + 1,
                                callee.name, callee.arguments[left.header.argument])};
      difference.offset = left.header.call;
      difference.word = argument->word;
    }
    if (at < left.bytes.size()) {
      const bool is_text = argument->pointee() != nullptr && argument->pointee()->is_character;
      difference.original = excerpt(left.bytes, at, is_text);
      difference.port = excerpt(right.bytes, at, is_text);
      difference.memory = {left.header.address + static_cast<std::uint32_t>(at),
                           left.header.address + static_cast<std::uint32_t>(at + 1)};
      difference.is_uncertain = at >= left.header.certain;
    } else {
      difference.original = "has stored " + calls_.format_stores(left.changes);
      difference.port = "has stored " + calls_.format_stores(right.changes);
      // A callee that is given one member may never look at those after it.
      const std::uint32_t object = world_.object_at(left.header.address);
      difference.is_uncertain =
          object == none || world_.extent(object).begin != left.header.address;
    }
    if (!difference.is_uncertain) return difference;
    if (!uncertain) uncertain = std::move(difference);
  }
  return uncertain;
}

std::optional<Difference> Differ::in_calls(const Outcome& original, const Outcome& port) const {
  if (original.calls == port.calls) return {};
  const std::vector<LoggedCall> expected = calls_.read(original.calls);
  const std::vector<LoggedCall> made = calls_.read(port.calls);
  for (std::uint32_t index = 0; index < std::max(expected.size(), made.size()); ++index) {
    const auto text = [index](const std::vector<LoggedCall>& calls) {
      return index < calls.size() ? calls[index].text : "no call";
    };
    Difference difference{Difference::Kind::call, fmt::format("call {}", index + 1), text(expected),
                          text(made)};
    difference.offset = index;
    if (index >= std::min(expected.size(), made.size()) ||
        expected[index].callee != made[index].callee)
      return difference;
    const Marshaller& callee = calls_.marshallers[made[index].callee];
    for (std::size_t at = 0; at < callee.arguments.size(); ++at) {
      const Marshaller::Argument& argument = callee.arguments[at];
      const std::span<const std::uint8_t> left = expected[index].arguments[at];
      const std::span<const std::uint8_t> right = made[index].arguments[at];
      if (std::ranges::equal(left, right) ||
          is_own_copy(argument, left, right, has_pointee(original, index, at)))
        continue;
      difference.word = argument.word;
      if (argument.passing == Parameter::Passing::value &&
          argument.type->kind <= Type::Kind::pointer && left.size() == right.size()) {
        difference.type = argument.type;
        difference.original_bits = load_bits(left.data(), argument.size);
        difference.port_bits = load_bits(right.data(), argument.size);
      }
      return difference;
    }
  }
  return {};
}

std::optional<Difference> Differ::in_result(const Outcome& original, const Outcome& port) const {
  // The port's result is shorter only if its adapter says that the routine returns nothing.
  const auto differing = std::ranges::mismatch(port.result, original.result);
  if (differing.in1 == port.result.end() || differing.in2 == original.result.end()) return {};
  // Constants compare by content, which in_pointees does.
  if (has_pointee(original, none, 0) && load_bits(port.result.data(), 4) != 0) return {};
  const auto offset = static_cast<std::uint32_t>(differing.in1 - port.result.begin());
  Part part{"", &internal::type_of<Address>(), 0};
  std::string name = "result";
  if (marshaller_.result.passing == Parameter::Passing::value) {
    part = part_at(*marshaller_.result.type, offset);
    if (part.type == nullptr) part.type = &internal::type_of<std::uint8_t>();
  } else if (marshaller_.result.passing == Parameter::Passing::way_out) {
    part = {"", &internal::type_of<std::int32_t>(), offset / 4 * 4};
    for (const Routine::Exit& exit : world_.schema.routine.exits) {
      if (exit.address == port.exit)
        name = fmt::format("{}.{}", exit.name, exit.outputs[offset / 4].name);
    }
  }
  Difference difference = value(Difference::Kind::result, name + part.path, *part.type,
                                &original.result[part.offset], &port.result[part.offset]);
  difference.offset = part.offset;
  return difference;
}

/// Whether the original left no value of its own in a byte, but only what padding happened to hold.
bool Differ::is_indeterminate(Address byte, bool is_padding, std::uint8_t original) const {
  const std::uint8_t copied = world_.scramble().padding_byte();
  if (copied != 0 && original == copied && world_.arena.heap().contains(byte)) return true;
  return is_padding && (original == *world_.memory.at(byte) || garbage_padding.contains(byte) ||
                        (original == 0 && world_.schema.routine.ignores("padding")));
}

std::optional<Difference> Differ::in_memory(const Outcome& original, const Outcome& port) const {
  const auto [first_left, first_right] = std::ranges::mismatch(original.changes, port.changes);
  std::vector<Address> lines;
  for (auto line = first_left; line != original.changes.end(); ++line)
    lines.push_back(line->address);
  const auto middle = static_cast<std::ptrdiff_t>(lines.size());
  for (auto line = first_right; line != port.changes.end(); ++line) lines.push_back(line->address);
  std::ranges::inplace_merge(lines, lines.begin() + middle);

  for (const Address line : lines) {
    for (Address byte = line; byte < line + emu::ChangedLine::size; byte = byte + 1) {
      const std::uint8_t expected = byte_after(world_.memory, original.changes, byte);
      if (expected == byte_after(world_.memory, port.changes, byte)) continue;
      World::Spot spot = world_.spot_at(byte);
      const bool padding = spot.type == nullptr;
      if (is_indeterminate(byte, padding, expected)) continue;
      std::array<std::uint8_t, 8> left{};
      std::array<std::uint8_t, 8> right{};
      for (std::uint32_t at = 0; at < spot.range.size(); ++at) {
        left[at] = byte_after(world_.memory, original.changes, spot.range.begin + at);
        right[at] = byte_after(world_.memory, port.changes, spot.range.begin + at);
      }
      if (padding) spot.name += " (padding in the port's struct: is a field missing?)";
      Difference difference = value(Difference::Kind::memory, spot.name,
                                    padding ? internal::type_of<std::uint8_t>() : *spot.type,
                                    left.data(), right.data());
      difference.memory = spot.range;
      return difference;
    }
  }
  return {};
}

Outcome Differ::without_garbage(Outcome outcome) const {
  for (emu::ChangedLine& line : outcome.changes) {
    for (std::uint32_t at = 0; at < line.bytes.size(); ++at) {
      const Address byte = line.address + at;
      // Objects move with the noise, so what was padding in one case can be a field in another.
      if (garbage_padding.contains(byte) && world_.spot_at(byte).type == nullptr) {
        line.bytes[at] = *world_.memory.at(byte);
      }
    }
  }
  return outcome;
}

std::optional<Difference> Differ::in_freed(const Outcome& original, const Outcome& port) const {
  if (std::ranges::equal(original.freed, port.freed, {}, &AddressRange::begin,
                         &AddressRange::begin))
    return {};
  const auto list = [&](const Outcome& outcome) {
    std::vector<std::string> names;
    names.reserve(outcome.freed.size());
    for (const AddressRange range : outcome.freed)
      names.push_back(world_.format_address(range.begin));
    return names.empty() ? "nothing" : fmt::to_string(fmt::join(names, ", "));
  };
  return Difference{Difference::Kind::state, "what is freed", list(original), list(port)};
}

std::optional<Difference> Differ::in_all(const Outcome& original, const Outcome& port) const {
  if (std::optional<Difference> difference = in_calls(original, port)) return difference;
  if (original.exit != port.exit)
    return Difference{Difference::Kind::way_out, "way out", way_out(original), way_out(port)};
  if (std::optional<Difference> difference = in_result(original, port)) return difference;
  if (std::optional<Difference> difference = in_freed(original, port)) return difference;
  if (std::optional<Difference> difference = in_memory(original, port)) return difference;
  if (original.float_modes != port.float_modes) {
    return Difference{Difference::Kind::state, "floating-point modes",
                      describe_float_modes(original.float_modes),
                      describe_float_modes(port.float_modes)};
  }
  return in_pointees(original, port);
}

std::optional<Difference> Differ::first(const Outcome& original, const Outcome& port) const {
  if (port.ending != Outcome::Ending::finished)
    return Difference{Difference::Kind::port_failed, "ending", way_out(original), port.problem};
  if (original.same_as(port)) return {};
  const auto uses_heap = [](const Outcome& outcome) {
    return outcome.allocations != 0 || !outcome.freed.empty();
  };
  if (!uses_heap(original) && !uses_heap(port)) return in_all(original, port);

  // A recording of version 1 has only a hash of the objects that were freed.
  const Address hash = emu::freed_objects_hash(world_.arena);
  const auto hash_of = [&](const Outcome& outcome) {
    return world_.bytes_after(outcome.changes, {hash, hash + 4});
  };
  Outcome expected = original;
  if (expected.freed.empty() && hash_of(original) == hash_of(port)) expected.freed = port.freed;
  if (expected.freed.empty() && load_bits(hash_of(original).data(), 4) != 0) {
    return Difference{Difference::Kind::state, "what is freed", "as recorded",
                      "other objects, or in another order"};
  }
  return in_all(in_heap_order(world_, std::move(expected)), in_heap_order(world_, port));
}

}  // namespace doppel
