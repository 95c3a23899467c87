#include "emu/analysis/reach.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "emu/image/names.hpp"
#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"

namespace doppel::emu {
namespace {

using Finder = std::function<std::optional<Fact>(const Scan&)>;

bool matches(const std::string& glob, const std::string& text, int flags = FNM_CASEFOLD) {
  return fnmatch(glob.c_str(), text.c_str(), FNM_NOESCAPE | flags) == 0;
}

/// A jump out of a window is a call if it goes to the start of a function.
bool is_call(const Image& image, const Scan& from, const Fact& fact) {
  if (fact.kind != Fact::Kind::exit) return fact.kind == Fact::Kind::call;
  return fact.target && fact.target != from.flow.instructions.at(fact.site).next() &&
         (image.names.contains(fact.target) || !callers_of(image, fact.target).empty() ||
          import_reached(image, from.flow.instructions.at(fact.site)) != nullptr);
}

/// Breadth first, so the path is a shortest one. Functions whose address is taken come last.
Answer search(const Image& image, const Scan& start, const Finder& find, Depth depth) {
  struct Step {
    Fact fact;
    const Step* before;
  };
  std::deque<Step> steps;
  std::deque<const Step*> calls;
  std::deque<const Step*> pointers;
  std::set<Address> seen;
  Answer answer;
  bool through_pointer = false;

  const auto visit = [&](const Scan& code, const Step* way) {
    if (const std::optional<Fact> found = find(code)) {
      answer.kind = through_pointer ? Answer::Kind::uncertain : Answer::Kind::yes;
      answer.path = {*found};
      for (; way != nullptr; way = way->before) answer.path.insert(answer.path.begin(), way->fact);
      if (!through_pointer) answer.doubts.clear();
      return true;
    }
    for (const Fact& fact : code.facts) {
      if (fact.kind == Fact::Kind::unknown) answer.doubts.push_back(fact);
      if (depth == Depth::direct) continue;
      if (is_call(image, code, fact)) {
        (image.is_code(fact.target) ? calls : pointers).push_back(&steps.emplace_back(fact, way));
      } else if (fact.kind == Fact::Kind::address && image.is_code(fact.target)) {
        pointers.push_back(&steps.emplace_back(fact, way));
      }
    }
    return false;
  };

  if (visit(start, nullptr)) return answer;
  while (!calls.empty() || !pointers.empty()) {
    through_pointer = through_pointer || calls.empty();
    std::deque<const Step*>& queue = calls.empty() ? pointers : calls;
    const Step* step = queue.front();
    queue.pop_front();
    const Address callee = step->fact.target;
    if (!image.is_code(callee)) {
      answer.doubts.push_back({.kind = Fact::Kind::unknown,
                               .site = step->fact.site,
                               .text = fmt::format("goes to {}, where there is no code", callee)});
    } else if (seen.insert(callee).second && visit(scan(image, callee), step)) {
      return answer;
    }
  }
  if (!answer.doubts.empty()) answer.kind = Answer::Kind::uncertain;
  return answer;
}

std::set<Address> targets_named(const Image& image, const std::string& text) {
  std::set<Address> targets;
  std::vector<std::string> imported;
  for (const Import& import : image.imports) {
    if (matches(text, import.name) || matches(text, import.label())) targets.insert(import.slot);
    imported.push_back(printable(import.name));
  }
  for (const auto& [address, name] : image.names) {
    if (matches(text, name, 0)) targets.insert(address);
  }
  if (!targets.empty()) return targets;
  // A slip must not pass for a "no".
  try {
    const Address address = resolve(image, text);
    if (image.range().contains(address)) return {address};
  } catch (const Error&) {
    for (const auto& [address, name] : image.names) imported.push_back(name);
    fail("{:?} is not an address, a name or an import of {}{}", text, image.name,
         did_you_mean(text, imported));
  }
  fail("{} is outside {}, which is at {}..{}", text, image.name, image.base, image.range().end);
}

}  // namespace

Answer reaches(const Image& image, const Scan& start, std::string_view target, Depth depth) {
  const std::set<Address> targets = targets_named(image, std::string(target));
  const auto find = [&](const Scan& code) -> std::optional<Fact> {
    for (const Fact& fact : code.facts) {
      const auto next = targets.lower_bound(fact.target);
      const bool only_named = fact.kind == Fact::Kind::address && image.is_code(fact.target);
      if (next != targets.end() && *next - fact.target < std::max(fact.size, 1U) && !only_named)
        return fact;
    }
    for (const auto& [address, instruction] : code.flow.instructions) {
      const auto next = targets.lower_bound(address);
      const bool thunk = instruction.target && targets.contains(*instruction.target);
      if (thunk || (next != targets.end() && *next < instruction.next())) {
        return Fact{.kind = thunk ? Fact::Kind::call : Fact::Kind::address,
                    .site = address,
                    .target = thunk ? *instruction.target : *next,
                    .text = instruction.text};
      }
    }
    return {};
  };
  return search(image, start, find, depth);
}

Answer mentions(const Image& image, const Scan& start, std::string_view glob, Depth depth) {
  const std::string anywhere = fmt::format("*{}*", glob);
  const auto find = [&](const Scan& code) -> std::optional<Fact> {
    const auto found = std::ranges::find_if(code.facts, [&](const Fact& fact) {
      return fact.kind == Fact::Kind::string && matches(anywhere, fact.text);
    });
    return found == code.facts.end() ? std::nullopt : std::optional(*found);
  };
  return search(image, start, find, depth);
}

}  // namespace doppel::emu
