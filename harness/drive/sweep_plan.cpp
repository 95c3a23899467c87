#include "harness/drive/sweep_plan.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "emu/support/words.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

bool has_nan(const NumberSet& numbers) { return numbers.is_float() && numbers.unrestricted; }

std::string format_bits(const Schema& schema, const Scalar& scalar, std::uint64_t bits) {
  if (scalar.role != Scalar::Role::pointer) return scalar.numbers->format(bits);
  return bits == 0 ? "null" : "&" + schema.objects[scalar.targets[bits - 1]].name;
}

/// A count over the limit is given as one more than the limit.
SweepPlan::Axis axis_of(const Schema& schema, const Scalar& scalar) {
  const NumberSet& numbers = *scalar.numbers;
  std::uint64_t count = has_nan(numbers) ? 1 : 0;
  std::vector<std::string> parts;
  for (const auto [low, high] : numbers.allowed) {
    count = std::min(count + std::min(high - low, SweepPlan::limit), SweepPlan::limit) + 1;
    parts.push_back(format_bits(schema, scalar, numbers.bits_at(low)));
    if (high > low) parts.back() += " to " + format_bits(schema, scalar, numbers.bits_at(high));
  }
  if (has_nan(numbers)) parts.emplace_back("one NaN");
  return {scalar.name, scalar.offset, numbers, count, fmt::to_string(fmt::join(parts, ", "))};
}

/// Whether the scalar stands for content, and not only for where objects lie.
bool is_content(const Schema& schema, const Scalar& scalar) {
  if (scalar.role != Scalar::Role::placement) return true;
  return &scalar == &schema.noise() && std::ranges::any_of(schema.objects, [](const Object& each) {
    return !each.noise.empty();
  });
}

}  // namespace

std::uint64_t SweepPlan::Axis::at(std::uint64_t index) const {
  for (const auto [low, high] : numbers.allowed) {
    if (index <= high - low) return numbers.bits_at(low + index);
    index -= high - low + 1;
  }
  return numbers.nan();
}

SweepPlan::SweepPlan(const Pair& pair, const std::vector<std::string>& over,
                     const std::vector<std::string>& held)
    : base(parse_case(pair.world, fmt::to_string(fmt::join(held, "\n")), "the command line")
               .values) {
  const Schema& schema = pair.schema;
  const auto is_held = [&](const std::string& name) {
    return std::ranges::any_of(held, [&](std::string_view word) {
      return lower_case(trim(word.substr(0, word.find('=')))) == lower_case(name);
    });
  };
  for (const std::string& pattern : over) {
    if (std::ranges::none_of(schema.scalars,
                             [&](const Scalar& each) { return matches(pattern, each.name); })) {
      fail("{} has no number or pointer named {}{}", schema.routine.name, printable(pattern),
           did_you_mean(pattern, schema.names()));
    }
    if (is_held(pattern)) fail("{} is both swept and held; drop one of them", pattern);
  }

  const auto can_vary = [&](const Scalar& scalar) {
    return scalar.role != Scalar::Role::placement && !scalar.numbers->is_fixed() &&
           !is_held(scalar.name);
  };
  const auto is_global = [&](const Scalar& scalar) {
    return scalar.object != none && schema.objects[scalar.object].is_fixed;
  };
  double everything = 1;
  for (const Scalar& scalar : schema.scalars) {
    if (can_vary(scalar)) everything *= static_cast<double>(axis_of(schema, scalar).count);
  }
  const bool holds_globals = everything > static_cast<double>(limit) &&
                             std::ranges::any_of(schema.scalars, [&](const Scalar& each) {
                               return can_vary(each) && !is_global(each);
                             });

  bool sweeps_pointer = false;
  std::vector<const Scalar*> swept, others;
  for (const Scalar& scalar : schema.scalars) {
    const auto names_it = [&](const std::string& pattern) { return matches(pattern, scalar.name); };
    const bool by_default = can_vary(scalar) && !(holds_globals && is_global(scalar));
    const bool chosen = over.empty() ? by_default : std::ranges::any_of(over, names_it);
    (chosen && !is_held(scalar.name) ? swept : others).push_back(&scalar);
  }
  for (const Scalar* scalar : swept) {
    sweeps_pointer |= scalar->role == Scalar::Role::pointer;
    axes.push_back(axis_of(schema, *scalar));
    if (axes.back().count > limit / count) {
      fail(
          "{} has over 2^47 inputs to sweep; choose some with --over NAME, such as --over {}, or "
          "narrow their domains",
          schema.routine.name, shell_word(scalar->name));
    }
    count *= axes.back().count;
  }

  const std::vector<bool> reached = schema.reachable(base);
  const auto matters = [&](std::uint32_t object) {
    return object == none || reached[object] || sweeps_pointer;
  };
  for (const Scalar* scalar : swept) {
    if (matters(scalar->object) || over.empty()) continue;
    fail("no pointer leads to {}; hold one there, as in {}=own", scalar->name,
         schema.objects[scalar->object].name);
  }
  for (const Scalar* scalar : others) {
    const bool could_vary = !scalar->numbers->is_fixed() || is_held(scalar->name);
    if (!could_vary || !matters(scalar->object) || !is_content(schema, *scalar)) continue;
    held_values.push_back(
        fmt::format("{} = {}", scalar->name, format_bits(schema, *scalar, scalar->get(base))));
  }
  for (std::size_t index = 0; index < schema.buffers.size(); ++index) {
    const std::string name = schema.objects[schema.buffers[index].object].name + "[]";
    if (over.empty() && !is_held(name)) {
      fail("the buffer {} cannot be swept; choose numbers with --over NAME, or hold it with {}",
           name, shell_word(name + "=hex 00ff"));
    }
    held_values.push_back(fmt::format("{} = hex {}", name, to_hex(base.buffers[index])));
  }
  if (std::ranges::any_of(schema.objects, [](const Object& each) { return !each.noise.empty(); }) &&
      std::ranges::contains(swept, &schema.noise())) {
    held_values.emplace_back("unknown bytes = one pattern for each value of noise");
  }
}

}  // namespace doppel
