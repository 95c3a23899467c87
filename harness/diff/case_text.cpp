#include "harness/diff/case_text.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "emu/support/words.hpp"

namespace doppel::diff {
namespace {

constexpr std::string_view heading = "doppel diff case ";
constexpr std::string_view format_version = "1";
constexpr std::string_view sets = " sets ";

std::string describe_input(InventedWorld& world, Place place, Input input) {
  std::string text = world.places.format(input);
  if (input.region == Places::none && input.bits != 0 &&
      world.inventor.kind_of(place) == Hint::Kind::single)
    text += fmt::format("  # {}", std::bit_cast<float>(input.bits));
  return text;
}

struct Line {
  std::size_t number;
  std::string_view name, value;
};

std::vector<Line> lines_in(std::string_view text, std::string_view source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Line> lines;
  bool has_heading = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = trim(line.substr(0, line.find(" #")));
    if (line.empty() || line.starts_with('#')) continue;
    if (!std::exchange(has_heading, true)) {
      if (!line.starts_with(heading)) break;
      if (line.substr(heading.size()) != format_version)
        fail("{} is a case of version {}, and this doppel reads version {}; upgrade doppel", source,
             printable(line.substr(heading.size())), format_version);
      continue;
    }
    // A name can hold "operator=".
    const std::size_t equals = line.contains(" = ") ? line.find(" = ") + 1 : line.find('=');
    if (equals == std::string_view::npos)
      fail("{}, line {}: {:?} is not NAME = VALUE", source, number, line);
    lines.push_back({number, trim(line.substr(0, equals)), trim(line.substr(equals + 1))});
  }
  if (lines.empty() || lines[0].name != "function")
    fail("{} is no case of `doppel diff`, which starts with \"{}{}\" and \"function = NAME\"",
         source, heading, format_version);
  return lines;
}

std::uint64_t number_in(const Line& line, std::string_view source) {
  const bool is_negative = line.value.starts_with('-');
  std::string_view digits = line.value.substr(is_negative ? 1 : 0);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(is_hex ? 2 : 0);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, is_hex ? 16 : 10);
  if (error != std::errc{} || end != digits.end() || (line.name != "seed" && number > 0xFFFFFFFF))
    fail("{}, line {}: {:?} is neither a 32-bit number nor &PLACE", source, line.number,
         line.value);
  return is_negative ? 0 - number : number;
}

/// A misspelt global would be taken for an object that nothing points to.
Place place_named(PairJudge& judge, std::string_view name, const Line& line,
                  std::string_view source) {
  const Pairing& pairing = judge.bench.pairing;
  Places& places = judge.world.places;
  const Place place = places.parse(name);
  const RegionId root = places.parse(name.substr(0, name.find("->"))).region;
  const std::string& known = places[root].name;
  if (root == Places::arguments || places[root].pair || places[place.region].pair ||
      name.contains('#') || name.contains("()") || known == "errno")
    return place;
  const auto names =
      pairing.all | std::views::transform(&Counterparts::name) | std::ranges::to<std::vector>();
  fail("{}, line {}: these files have no pair of globals named {}{}", source, line.number,
       printable(known), did_you_mean(known, names));
}

PairId function_named(const Pairing& pairing, const Line& line, std::string_view source) {
  if (const std::optional<PairId> id = pairing.named(line.value); id && pairing[*id].is_code)
    return *id;
  std::vector<std::string> names;
  for (const Counterparts& pair : pairing.all) {
    if (pair.is_code) names.push_back(pair.name);
  }
  fail("{}, line {}: these files have no pair of functions named {}{}", source, line.number,
       printable(line.value), did_you_mean(line.value, names));
}

}  // namespace

Lines named_inputs(InventedWorld& world, const InventedCase& values) {
  Places& places = world.places;
  std::vector<std::pair<Place, Input>> sorted(values.values.begin(), values.values.end());
  std::ranges::sort(sorted, {}, [&](const auto& each) {
    return std::tuple(each.first.region != Places::arguments,
                      std::string_view(places[each.first.region].name), each.first.offset);
  });
  Lines lines;
  for (const auto& [place, input] : sorted)
    lines.push_back(
        fmt::format("{} = {}", places.name_of(place), describe_input(world, place, input)));
  for (const auto& [call, place, input] : values.effects)
    lines.push_back(fmt::format("{}{}{} = {}", places[call].name, sets, places.name_of(place),
                                describe_input(world, place, input)));
  return lines;
}

std::string format_case(PairJudge& judge, const InventedCase& values,
                        const std::set<PairId>& runs) {
  const Pairing& pairing = judge.bench.pairing;
  std::string text = fmt::format("{}{}\nfunction = {}\n", heading, format_version,
                                 pairing[judge.plan.function].name);
  for (const PairId callee : runs) text += fmt::format("runs = {}\n", pairing[callee].name);
  if (values.seed != 0) text += fmt::format("seed = {}\n", values.seed);
  text += fmt::format("garbage = 0x{:02X}\n", values.garbage);
  for (const std::string& line : named_inputs(judge.world, values)) text += line + '\n';
  return text;
}

PairId function_of_case(const Pairing& pairing, std::string_view text, std::string_view source) {
  return function_named(pairing, lines_in(text, source)[0], source);
}

SavedCase parse_case(PairJudge& judge, std::string_view text, std::string_view source) {
  Places& places = judge.world.places;
  SavedCase saved;
  // The settings come first, so that a global may have the name of one.
  bool is_past_settings = false;
  for (const Line& line : lines_in(text, source) | std::views::drop(1)) {
    if (!is_past_settings && line.name == "runs") {
      // A callee that is no longer paired runs anyway.
      if (const std::optional<PairId> callee = judge.bench.pairing.named(line.value))
        saved.runs.insert(*callee);
      continue;
    }
    if (!is_past_settings && line.name == "seed") {
      saved.values.seed = number_in(line, source);
      continue;
    }
    if (!std::exchange(is_past_settings, true) && line.name == "garbage") {
      saved.values.garbage = static_cast<std::uint8_t>(number_in(line, source));
      continue;
    }
    Input input{Places::in_file};
    if (line.value.starts_with('&')) {
      const Place target = place_named(judge, line.value.substr(1), line, source);
      input = {target.region, static_cast<std::uint32_t>(target.offset)};
    } else if (line.value != places.format(input)) {
      input = {.bits = static_cast<std::uint32_t>(number_in(line, source))};
    }
    const std::size_t effect = line.name.find(sets);
    const Place place = place_named(
        judge,
        effect == std::string_view::npos ? line.name : line.name.substr(effect + sets.size()), line,
        source);
    if (place.offset % 4 != 0)
      fail("{}, line {}: {} is not at a multiple of 4 bytes", source, line.number,
           printable(line.name));
    if (effect == std::string_view::npos) {
      saved.values.values[place] = input;
    } else {
      saved.values.effects.push_back({places.named(line.name.substr(0, effect)), place, input});
    }
  }
  return saved;
}

}  // namespace doppel::diff
