#include "harness/compare/comparer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "emu/support/files.hpp"
#include "harness/model/float_modes.hpp"
#include "harness/support/text.hpp"

namespace doppel::diff {
namespace {

using Kind = Discrepancy::Kind;

void ignore_changes(Word& word, const Word& again) {
  const std::uint32_t changed = (word.bits ^ again.bits) | (word.mask ^ again.mask);
  word.ignored |= changed;
}

/// Which NaN an operation passes on is not something that C++ source decides.
bool are_nans_of_either_sign(std::uint32_t left, std::uint32_t right) {
  constexpr std::uint32_t sign = 0x80000000;
  return (left ^ right) == sign && ((left | sign) == 0xFFC00000 || (left | sign) == 0xFFF80000);
}

void overlay(std::optional<Word>& known, const Word& later) {
  const Word before = known.value_or(Word{.mask = 0});
  known = later;
  known->bits = (before.bits & ~later.mask) | (later.bits & later.mask);
  known->ignored = (before.ignored & ~later.mask) | later.ignored;
  known->mask |= before.mask;
  if (!known->anchor && later.mask != ~0U) known->anchor = before.anchor;
}

}  // namespace

std::string Discrepancy::fault() const {
  if (kind == Kind::calls || kind == Kind::ending) return kind == Kind::calls ? "calls" : "ending";
  std::string place = name;
  std::erase_if(place,
                [](char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; });
  return place;
}

bool ignore_garbage(Observation& observation, const Observation& again) {
  const auto each_pair = [](auto& items, const auto& others, const auto& visit) {
    return items.size() == others.size() && std::ranges::equal(items, others, visit);
  };
  const auto words = [](Word& word, const Word& other) {
    return ignore_changes(word, other), true;
  };
  ignore_changes(observation.eax, again.eax);
  ignore_changes(observation.edx, again.edx);
  return observation.ending == again.ending &&
         (observation.real == again.real || std::isnan(observation.real.value_or(0))) &&
         each_pair(observation.stores, again.stores,
                   [&](auto& store, const Store& other) {
                     return store.place == other.place &&
                            words(const_cast<Word&>(store.word), other.word);
                   }) &&
         each_pair(observation.calls, again.calls,
                   [&](auto& call, const Call& other) {
                     return call.callee == other.callee && call.text == other.text &&
                            each_pair(const_cast<Call&>(call).arguments, other.arguments,
                                      [&](auto& word, const Word& twin) {
                                        return words(const_cast<Word&>(word), twin);
                                      });
                   }) &&
         each_pair(observation.pointees, again.pointees, [&](auto& pointee, const Pointee& other) {
           return each_pair(
               const_cast<Pointee&>(pointee).words, other.words,
               [&](auto& word, const Word& twin) { return words(const_cast<Word&>(word), twin); });
         });
}

std::string Comparer::describe(const Word& word, std::uint32_t mask, Build build) const {
  const Address address{word.bits};
  if (mask == 0) return "not set";
  if (mask == ~0U && word.anchor) {
    if (world_.arena.stack().contains(address)) return "&(a local)";
    if (!world_.arena.range().contains(address)) return pointers.describe(address, build);
    return world_.places.format(world_.pointer_to(address, build));
  }
  std::string text =
      world_.places.format({.bits = (word.bits & mask) >> (std::countr_zero(mask) & ~7)});
  const float real = std::bit_cast<float>(word.bits);
  if (mask == ~0U && std::fabs(real) > 1e-6F && std::fabs(real) < 1e9F)
    text += fmt::format(" (as a float, {})", real);
  return text;
}

std::string Comparer::describe(const Call* call, Build build) const {
  if (call == nullptr)
    return seen_[build]->ending == Observation::Ending::ended ? "has ended" : "returns";
  if (!call->text.empty()) return "prints " + quote(as_bytes(call->text));
  std::vector<std::string> arguments;
  for (const Word& word : call->arguments) {
    if (arguments.size() < 10)
      arguments.push_back(word.mask == 0 ? "_" : describe(word, word.mask, build));
  }
  std::string_view name = world_.places[call->callee].name;
  if (name.ends_with("()") || name.ends_with("->")) name.remove_suffix(2);
  return fmt::format("calls {}({})", name, fmt::join(arguments, ", "));
}

bool Comparer::report(Discrepancy discrepancy) {
  const bool is_certain = discrepancy.doubt.empty();
  if (is_certain || !found_) found_ = std::move(discrepancy);
  return is_certain;
}

Likeness Comparer::compare_addresses(const Word& left, const Word& right) {
  const Both<Address> values{Address{left.bits}, Address{right.bits}};
  const Both<Address> anchors{left.anchor ? left.anchor : values[original],
                              right.anchor ? right.anchor : values[rebuilt]};
  if (left.bits != right.bits) return pointers.compare(values, anchors);
  // The same number in both is the same, unless it is known to be two addresses.
  const auto is_sure = [&](Build build) {
    const emu::Image& image = world_.pairing.image(build);
    const std::optional<PairId> global = world_.pairing.global_at(build, anchors[build]);
    return !image.relocations.empty() || world_.pairing.function_at(build, values[build]) ||
           (global && world_.pairing[*global].start(build) == anchors[build]) ||
           image.names.contains(anchors[build]) || starts_text(image, anchors[build]);
  };
  if (!left.anchor || !right.anchor) return Likeness::same;
  if (is_sure(original) && is_sure(rebuilt)) return pointers.compare(values, anchors);
  const bool may_be_tables = std::ranges::all_of(both_builds, [&](Build build) {
    Binary& binary = world_.pairing.binary(build);
    return !binary.image.is_code(values[build]) && binary.image.relocations.empty() &&
           values[build].value % 0x100 != 0;
  });
  return may_be_tables ? std::min(pointers.compare(values, anchors), Likeness::unknown)
                       : Likeness::same;
}

Likeness Comparer::compare(const Word& left, const Word& right, std::uint32_t mask) {
  mask &= ~left.ignored;
  const bool are_equal = ((left.bits ^ right.bits) & mask) == 0;
  if (mask != ~0U || (are_equal && !left.anchor))
    return are_equal ? Likeness::same : Likeness::different;
  const emu::Arena& arena = world_.arena;
  if (arena.stack().contains(Address{left.bits}) && arena.stack().contains(Address{right.bits}))
    return Likeness::same;
  const auto is_in_image = [&](const Word& word, Build build) {
    return word.anchor ? !arena.range().contains(word.anchor)
                       : world_.pairing.image(build).range().contains(Address{word.bits});
  };
  if (is_in_image(left, original) && is_in_image(right, rebuilt) &&
      (left.anchor || right.anchor || left.memory))
    return compare_addresses(left, right);
  return are_equal || are_nans_of_either_sign(left.bits, right.bits) ? Likeness::same
                                                                     : Likeness::different;
}

bool Comparer::compare_words(Kind kind, const Both<Word>& words, std::uint32_t mask,
                             const auto& name, const std::string& doubt) {
  const bool has_pointee =
      words[original].pointee != Word::no_pointee || words[rebuilt].pointee != Word::no_pointee;
  if (has_pointee && words[original].anchor && words[rebuilt].anchor &&
      !world_.arena.objects().contains(words[original].anchor) &&
      !world_.arena.objects().contains(words[rebuilt].anchor))
    return compare_pointees(kind, words, name(), doubt);
  const Likeness likeness = compare(words[original], words[rebuilt], mask);
  if (likeness == Likeness::same) return false;
  Discrepancy discrepancy{
      kind,
      name(),
      {describe(words[original], mask, original), describe(words[rebuilt], mask, rebuilt)},
      {words[original], words[rebuilt]}};
  discrepancy.doubt = likeness == Likeness::unknown
                          ? "what one of these points to has no counterpart; name it in both"
                          : doubt;
  return report(std::move(discrepancy));
}

bool Comparer::compare_pointees(Kind kind, const Both<Word>& pointer, const std::string& name,
                                const std::string& doubt) {
  Both<Pointee> pointees;
  for (const Build build : both_builds) {
    if (pointer[build].pointee != Word::no_pointee)
      pointees[build] = seen_[build]->pointees[pointer[build].pointee];
  }
  // One compiler may pass a constant where the other makes a copy of it.
  for (const Build build : both_builds) {
    const Address address{pointer[build].bits};
    if (world_.arena.stack().contains(address)) continue;
    if (world_.pairing.binary(build).is_variable(address))
      return report(
          {kind,
           name,
           {describe(pointer[original], ~0U, original), describe(pointer[rebuilt], ~0U, rebuilt)},
           {pointer[original], pointer[rebuilt]}});
    pointees[build].certain_size = pointees[other_than(build)].certain_size;
    for (std::uint32_t at = 0; at < pointees[other_than(build)].words.size(); ++at)
      pointees[build].words.push_back(
          {.bits = world_.pairing.image(build).dword_at(address + 4 * at).value_or(0),
           .step = pointer[build].step});
  }
  // A buffer that is there to be filled holds what other locals have left in it.
  const auto starts_unset = [](const Pointee& pointee) {
    return pointee.words.empty() || pointee.words[0].mask == 0;
  };
  const bool is_for_output = std::ranges::all_of(pointees, starts_unset);
  const std::uint32_t certain =
      std::min(pointees[original].certain_size, pointees[rebuilt].certain_size);
  bool is_unbroken = !is_for_output;
  for (std::uint32_t at = 0;
       at < std::min(pointees[original].words.size(), pointees[rebuilt].words.size()); ++at) {
    const Both<Word> words{pointees[original].words[at], pointees[rebuilt].words[at]};
    const auto place = [&] { return fmt::format("{}->0x{:X}", name, 4 * at); };
    const std::uint32_t inside =
        4 * at >= certain
            ? 0
            : static_cast<std::uint32_t>((1ULL << 8 * std::min(certain - 4 * at, 4U)) - 1);
    const std::uint32_t both = words[original].mask & words[rebuilt].mask;
    static const std::string beyond = "that may lie past the end of the local";
    const std::uint32_t missing = words[original].mask & ~words[original].ignored & ~both;
    const bool is_certain = (missing & inside) != 0 && words[rebuilt].is_garbage;
    // Locals share their slots, so an array can be longer than is certain, and an earlier callee
    // may only seem to have filled it.
    const bool is_missing = is_certain || (missing == ~0U && is_unbroken);
    static const std::string unsure = "it may be no part of the local, or set by an earlier callee";
    is_unbroken &= both == ~0U;
    if ((both & inside) != 0 ? compare_words(kind, words, both & inside, place, doubt) : false)
      return found_->is_of_local = true;
    constexpr std::uint32_t words_of_a_struct = 16;
    if (is_missing && (!is_for_output || at < words_of_a_struct) &&
        report({kind,
                place(),
                {describe(words[original], words[original].mask, original), "not set"},
                {words[original], {}},
                {0, pointer[rebuilt].step},
                {},
                is_certain ? doubt : unsure}))
      return found_->is_of_local = true;
    if ((both & ~inside) != 0) compare_words(kind, words, both & ~inside, place, beyond);
  }
  return false;
}

void Comparer::take_stores(Both<std::size_t> ends) {
  for (const Build build : both_builds) {
    for (; taken_[build] < ends[build]; ++taken_[build]) {
      const Store& store = seen_[build]->stores[taken_[build]];
      overlay(stores_[store.place][build], store.word);
      unsettled_.push_back(store.place);
    }
  }
  std::ranges::sort(unsettled_);
  unsettled_.erase(std::ranges::unique(unsettled_).begin(), unsettled_.end());
}

/// With no calls, at the end. A paired callee can see everything, and any other what it is given.
bool Comparer::compare_stores(const Both<const Call*>& calls) {
  const Call* call = calls[original];
  const auto is_visible = [&](RegionId region) {
    if (call == nullptr)
      return region != destroyed && !std::ranges::contains(seen_[original]->freed, region);
    const std::string& callee = world_.places[call->callee].name;
    return call->pair || callee.ends_with("->") ||
           std::ranges::any_of(call->arguments, [&](const Word& word) {
             return word.anchor && world_.spot_at(Address{word.bits}, original).region == region;
           });
  };
  std::vector<Place> left;
  for (const Place place : std::exchange(unsettled_, {})) {
    const Both<std::optional<Word>>& written = stores_[place];
    if (!is_visible(place.region) ||
        (call != nullptr && sides_[original]->memory.limit_of(place.region) == 0U)) {
      left.push_back(place);
      continue;
    }
    // What a build has not written is as the case has it. In a new block, that is nothing.
    const bool is_new = world_.places[place.region].kind == Region::Kind::block;
    const std::uint32_t mask = (written[original] ? written[original]->mask : 0) |
                               (written[rebuilt] && !is_new ? written[rebuilt]->mask : 0);
    Both<Word> words;
    for (const Build build : both_builds) {
      std::optional<Word> word;
      if (!written[build] || (mask & ~written[build]->mask) != 0) {
        const auto [bits, anchor] = sides_[build]->memory.concrete(world_.input_at(place), place);
        word = Word{.bits = bits, .anchor = anchor};
      }
      if (written[build]) overlay(word, *written[build]);
      words[build] = *word;
    }
    const auto name = [&] {
      const Place first{place.region, place.offset + std::countr_zero(mask) / 8};
      return world_.places.name_of(first) +
             (call != nullptr ? ", at " + world_.places[call->answer].name : "");
    };
    if (mask == 0 ||
        !compare_words(call != nullptr ? Kind::memory_at_call : Kind::memory, words, mask, name))
      continue;
    for (const Build build : both_builds) {
      if (written[build]) continue;
      found_->words[build].reset();
      found_->values[build] += " (it is not written)";
      found_->steps[build] = call != nullptr
                                 ? calls[build]->step
                                 : static_cast<std::uint32_t>(sides_[build]->trace.steps.size());
    }
    return true;
  }
  unsettled_ = std::move(left);
  return false;
}

bool Comparer::compare_results() {
  const Observation& left = *seen_[original];
  const Observation& right = *seen_[rebuilt];
  const Both<std::uint32_t> ends{left.eax.step, right.eax.step};
  if (left.float_modes != right.float_modes)
    return report(
        {Kind::state,
         "the floating-point modes",
         {describe_float_modes(left.float_modes), describe_float_modes(right.float_modes)},
         {},
         ends});
  if (left.real || right.real) {
    const bool are_same =
        left.real && right.real &&
        (std::isnan(*left.real)
             ? std::isnan(*right.real)
             : *left.real == *right.real && std::signbit(*left.real) == std::signbit(*right.real));
    const auto text = [](const Observation& seen) {
      return seen.real ? fmt::to_string(static_cast<double>(*seen.real)) : "nothing in ST(0)";
    };
    Discrepancy discrepancy{Kind::result, "result", {text(left), text(right)}, {}, ends};
    if (result_.may_lack_real && left.real.has_value() != right.real.has_value())
      discrepancy.doubt = "nothing shows whether it is returned there";
    return !are_same && report(std::move(discrepancy));
  }
  static const std::string unknown = "only that differs, and nothing shows whether it is a result";
  static const std::string wide =
      "only its upper bits differ, and nothing shows how wide the result is";
  const auto in = [&](const Both<Word>& words, std::uint32_t mask, const char* name,
                      const std::string& doubt) {
    return mask != 0 &&
           compare_words(Kind::result, words, mask, [name] { return std::string(name); }, doubt);
  };
  return in({left.eax, right.eax}, result_.eax, "result", {}) ||
         in({left.edx, right.edx}, result_.edx, "result (EDX)", {}) ||
         in({left.eax, right.eax}, result_.maybe_eax, "EAX", result_.eax != 0 ? wide : unknown) ||
         in({left.edx, right.edx}, result_.maybe_edx, "EDX", unknown);
}

std::optional<Discrepancy> Comparer::first() {
  for (std::size_t at = 0;; ++at) {
    const auto call_of = [&](Build build) {
      return at < seen_[build]->calls.size() ? &seen_[build]->calls[at] : nullptr;
    };
    const Both<const Call*> calls{call_of(original), call_of(rebuilt)};
    if (calls[original] == nullptr && calls[rebuilt] == nullptr) break;
    if (calls[original] == nullptr || calls[rebuilt] == nullptr ||
        calls[original]->callee != calls[rebuilt]->callee) {
      report_missing_call(calls);
      return found_;
    }
    take_stores({calls[original]->stores_before, calls[rebuilt]->stores_before});
    const bool had_doubt = found_.has_value();
    const bool differs = compare_calls(calls) || compare_stores(calls);
    if (found_ && (differs || !had_doubt) && calls[original]->pair)
      found_->callees = {*calls[original]->pair};
    if (differs) return found_;
    // One build may know that a callee never returns, where the other only has code after it.
    if (std::ranges::any_of(seen_, [&](const Observation* seen) {
          return seen->ending == Observation::Ending::ended && seen->calls.size() == at + 1;
        })) {
      take_stores({calls[original]->stores_before, calls[rebuilt]->stores_before});
      compare_stores({});
      return found_;
    }
  }
  take_stores({seen_[original]->stores.size(), seen_[rebuilt]->stores.size()});
  if (!compare_stores({})) compare_results();
  return found_;
}

}  // namespace doppel::diff
