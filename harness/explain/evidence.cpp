#include "harness/explain/evidence.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "emu/support/format.hpp"
#include "emu/trace/data_flow.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {
namespace {

constexpr std::uint32_t row_size = 16;
constexpr std::size_t row_limit = 6;
constexpr std::size_t call_limit = 200;
constexpr std::size_t step_limit = 12;

Lines hex_diff(const Pair& pair, const Mismatch& mismatch) {
  const World& world = pair.world;
  const Difference& difference = mismatch.difference;
  const std::uint32_t object = world.object_at(difference.memory.begin);
  if (object == none || (difference.type != nullptr && !difference.name.contains('['))) return {};
  const AddressRange range = world.extent(object);
  const auto original = world.bytes_after(mismatch.original.changes, range);
  const auto port = world.bytes_after(mismatch.port.changes, range);
  Lines lines{fmt::format("{}, {} bytes:", world.schema.objects[object].name, range.size())};
  std::size_t rows = 0;
  for (std::uint32_t at = 0; at < range.size(); at += row_size) {
    const std::uint32_t size = std::min(row_size, range.size() - at);
    const auto left = std::span(original).subspan(at, size);
    const auto right = std::span(port).subspan(at, size);
    if (std::ranges::equal(left, right) || ++rows > row_limit) continue;
    std::string marks;
    for (std::uint32_t index = 0; index < size; ++index) {
      marks += left[index] == right[index] ? "   " : " ^^";
    }
    lines.push_back(fmt::format("+0x{:04X} original {:02X}", at, fmt::join(left, " ")));
    lines.push_back(fmt::format("        port     {:02X}", fmt::join(right, " ")));
    lines.push_back(std::string(16, ' ') + marks.substr(0, marks.rfind('^') + 1));
  }
  if (rows > row_limit) lines.push_back(fmt::format("... and {} more rows", rows - row_limit));
  return lines;
}

/// Pairs as many calls of the same callee as it can.
Lines aligned_calls(const Pair& pair, const Mismatch& mismatch) {
  std::vector<LoggedCall> original = pair.calls.read(mismatch.original.calls);
  std::vector<LoggedCall> port = pair.calls.read(mismatch.port.calls);
  const std::size_t skipped = std::max(mismatch.difference.offset, 4U) - 4;
  for (auto* calls : {&original, &port}) {
    calls->erase(calls->begin(),
                 calls->begin() + static_cast<std::ptrdiff_t>(std::min(skipped, calls->size())));
    calls->resize(std::min(calls->size(), call_limit));
  }
  const auto likeness = [&](std::size_t left, std::size_t right) -> std::size_t {
    if (original[left].callee != port[right].callee) return 0;
    return original[left].text == port[right].text ? 2 : 1;
  };
  std::vector best(original.size() + 1, std::vector<std::size_t>(port.size() + 1));
  std::size_t width = 8;
  for (std::size_t left = original.size(); left-- > 0;) {
    width = std::max(width, original[left].text.size());
    for (std::size_t right = port.size(); right-- > 0;) {
      best[left][right] = std::max({best[left + 1][right], best[left][right + 1],
                                    best[left + 1][right + 1] + likeness(left, right)});
    }
  }
  Lines lines{fmt::format("{:<{}}   port", "original", width)};
  if (skipped > 0) lines.push_back(fmt::format("... {} equal calls", skipped));
  for (std::size_t left = 0, right = 0; left < original.size() || right < port.size();) {
    if (lines.size() > 24) {
      lines.emplace_back("...");
      break;
    }
    const std::size_t like =
        left < original.size() && right < port.size() ? likeness(left, right) : 0;
    if (like > 0 && best[left][right] == best[left + 1][right + 1] + like) {
      lines.push_back(fmt::format("{:<{}} {} {}", original[left++].text, width,
                                  like == 2 ? '=' : '|', port[right++].text));
    } else if (left < original.size() && best[left][right] == best[left + 1][right]) {
      lines.push_back(fmt::format("{:<{}} <", original[left++].text, width));
    } else {
      lines.push_back(fmt::format("{:<{}} > {}", "", width, port[right++].text));
    }
  }
  return lines;
}

/// The next steps that use, through registers and flags, what `first` wrote; up to a branch.
std::vector<std::size_t> users_of(const emu::Trace& trace, std::size_t first) {
  std::vector<std::size_t> users;
  emu::StateSet tainted = trace.steps[first].instruction->writes;
  for (std::size_t step = first + 1; step < trace.steps.size() && tainted != 0; ++step) {
    const emu::Instruction& instruction = *trace.steps[step].instruction;
    tainted &= ~emu::state_of(Register::esp);
    if ((instruction.reads & tainted) == 0) {
      tainted &= ~instruction.writes;
      continue;
    }
    tainted |= instruction.writes;
    users.push_back(step);
    if (instruction.flow == emu::Flow::branch || users.size() == step_limit) break;
  }
  return users;
}

std::vector<Address> path_of(const emu::Trace& trace) {
  std::vector<Address> path;
  path.reserve(trace.steps.size());
  for (const emu::Step& step : trace.steps) path.push_back(step.instruction->address);
  return path;
}

/// Looks for a case that agrees, among ever larger changes to one value.
class Neighbours {
 public:
  Neighbours(Pair& pair, const Case& values, const std::vector<Address>& path)
      : pair_(pair), values_(values), path_(path) {}

  /// Of equally near cases, one that takes another path says more.
  std::optional<Case> nearest() && {
    const Schema& schema = pair_.schema;
    const std::vector<bool> reached = schema.reachable(values_);
    for (std::uint32_t power = 0; power < 64 && !best_; ++power) {
      const std::uint64_t distance = std::uint64_t{1} << power;
      for (const Scalar& scalar : schema.scalars) {
        if (scalar.role == Scalar::Role::placement || scalar.in_long_array ||
            power >= 8 * scalar.size || (scalar.object != none && !reached[scalar.object])) {
          continue;
        }
        const NumberSet& domain = *scalar.numbers;
        for (const std::uint64_t step : {distance, -distance}) {
          const std::uint64_t rank = (domain.rank(scalar.get(values_)) + step) & domain.mask();
          if (!domain.contains(domain.bits_at(rank))) continue;
          Case changed = values_;
          scalar.set(changed, domain.bits_at(rank));
          schema.adjust(changed);
          if (settles(changed)) return best_;
        }
      }
      if (power < 8 && settles_in_buffers(static_cast<std::uint8_t>(distance))) return best_;
    }
    Generator generator(pair_, 1);
    for (std::size_t turn = 0; turn < 2000 && !best_; ++turn) {
      Case changed = values_;
      generator.mutate(changed);
      if (settles(changed)) break;
    }
    return best_;
  }

 private:
  bool settles_in_buffers(std::uint8_t distance) {
    for (std::size_t buffer = 0; buffer < values_.buffers.size(); ++buffer) {
      for (std::size_t at = 0; at < std::min<std::size_t>(values_.buffers[buffer].size(), 64);
           ++at) {
        for (const int step : {+distance, -distance}) {
          Case changed = values_;
          changed.buffers[buffer][at] += static_cast<std::uint8_t>(step);
          pair_.schema.normalize(changed);
          if (settles(changed)) return true;
        }
      }
    }
    return false;
  }

  /// True if there is no need, or no time, to look further.
  bool settles(const Case& changed) {
    if (std::chrono::steady_clock::now() > deadline_) return true;
    if (!pair_.judge(changed).agrees()) return false;
    const bool parts = path_of(pair_.emulated().trace(changed).trace) != path_;
    if (parts || !best_) best_ = changed;
    return parts;
  }

  Pair& pair_;
  const Case& values_;
  const std::vector<Address>& path_;
  std::optional<Case> best_;
  std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + std::chrono::seconds(2);
};

}  // namespace

Lines compare_in_full(Pair& pair, const Case& values) {
  const Judgement judgement = pair.judge(values);
  if (!judgement.diverges()) return {};
  switch (judgement.difference().kind) {
    case Difference::Kind::memory: return hex_diff(pair, *judgement.mismatch);
    case Difference::Kind::call: return aligned_calls(pair, *judgement.mismatch);
    default: return {};
  }
}

Lines trace_lines(Pair& pair, const Case& values, Address blamed) {
  const Judgement judgement = pair.judge(values);
  if (!judgement.diverges()) return {};
  auto [trace, behind] = slice_behind(pair.emulated(), values, judgement.difference());
  const auto is_blamed = [&](std::size_t step) {
    return trace.steps[step].instruction->address == blamed;
  };
  std::optional<std::size_t> marked;
  if (const auto found = std::ranges::find_if(behind, is_blamed); found != behind.end()) {
    marked = *found;
  }
  for (std::size_t step = trace.steps.size(); !marked && step-- > 0;) {
    if (!is_blamed(step)) continue;
    // It acts through a branch, so where its value goes says more than where the run ended.
    marked = step;
    behind = users_of(trace, step);
  }
  behind.resize(std::min(behind.size(), step_limit));
  std::set<std::size_t> steps(behind.begin(), behind.end());
  if (marked) {
    const emu::Place inputs{trace.steps[*marked].instruction->reads};
    for (const std::size_t step : emu::slice(trace, *marked, inputs, 4)) steps.insert(step);
    steps.insert(*marked);
  }
  Lines lines;
  for (const std::size_t step : steps) {
    lines.push_back((step == marked ? "> " : "  ") + trace.describe(trace.steps[step]));
  }
  return lines;
}

Lines nearest_agreeing(Pair& pair, const Case& values) {
  const std::vector<Address> path = path_of(pair.emulated().trace(values).trace);
  const std::optional<Case> near = Neighbours(pair, values, path).nearest();
  if (!near) return {};
  const Lines before = named_values(pair.schema, values);
  Lines changed = named_values(pair.schema, *near, true);
  std::erase_if(changed,
                [&](const std::string& line) { return std::ranges::count(before, line) > 0; });
  Lines lines{changed.empty() ? "a change to a long array or buffer"
                              : fmt::format("{}", fmt::join(changed, ", "))};

  const std::vector<Address> other = path_of(pair.emulated().trace(*near).trace);
  const auto [mine, theirs] = std::ranges::mismatch(path, other);
  if (mine == path.begin() || (mine == path.end() && theirs == other.end())) {
    lines.emplace_back("It takes the same path through the original.");
    return lines;
  }
  const auto branch = static_cast<std::size_t>(mine - path.begin()) - 1;
  const auto describe = [&](const char* label, const Case& shown) {
    const emu::Trace& trace = pair.emulated().trace(shown).trace;
    const auto compared = emu::slice(trace, branch, {trace.steps[branch].instruction->reads}, 1);
    const std::string next = branch + 1 < trace.steps.size()
                                 ? format_as(trace.steps[branch + 1].instruction->address)
                                 : "the end";
    lines.push_back(
        fmt::format("  {} goes to {}{}", label, next,
                    compared.empty() ? "" : " after " + trace.describe(trace.steps[compared[0]])));
  };
  const emu::Instruction& instruction =
      *pair.emulated().trace(values).trace.steps[branch].instruction;
  lines.push_back(fmt::format("They part at {}  {}", instruction.address, instruction.text));
  describe("diverging:", values);
  describe("agreeing: ", *near);
  return lines;
}

}  // namespace doppel
