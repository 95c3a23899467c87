#include "harness/judge/differ.hpp"

#include <algorithm>

namespace doppel {
namespace {

/// Memory as a side left it.
std::uint8_t byte_after(const emu::Memory& memory, const emu::Changes& changes, Address address) {
  const Address line{address.value / emu::ChangedLine::size * emu::ChangedLine::size};
  const auto found = std::ranges::lower_bound(changes, line, {}, &emu::ChangedLine::address);
  return found != changes.end() && found->address == line ? found->bytes[address - line]
                                                          : *memory.at(address);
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

std::optional<Difference> Differ::in_calls(const Outcome& original, const Outcome& port) const {
  if (original.calls == port.calls) return {};
  const std::vector<LoggedCall> expected = calls_.read(original.calls);
  const std::vector<LoggedCall> made = calls_.read(port.calls);
  for (std::uint32_t index = 0;; ++index) {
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
      if (std::ranges::equal(left, right)) continue;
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
}

std::optional<Difference> Differ::in_result(const Outcome& original, const Outcome& port) const {
  // The port's result is shorter only if its adapter says that the routine returns nothing.
  const auto differing = std::ranges::mismatch(port.result, original.result);
  if (differing.in1 == port.result.end() || differing.in2 == original.result.end()) return {};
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
      if (padding && (expected == *world_.memory.at(byte) || garbage_padding.contains(byte)))
        continue;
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

std::optional<Difference> Differ::first(const Outcome& original, const Outcome& port) const {
  if (port.ending != Outcome::Ending::finished)
    return Difference{Difference::Kind::port_failed, "ending", way_out(original), port.problem};
  if (std::optional<Difference> difference = in_calls(original, port)) return difference;
  if (original.exit != port.exit)
    return Difference{Difference::Kind::way_out, "way out", way_out(original), way_out(port)};
  if (std::optional<Difference> difference = in_result(original, port)) return difference;
  return in_memory(original, port);
}

}  // namespace doppel
