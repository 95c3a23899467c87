#include "harness/drive/call.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/support/files.hpp"
#include "emu/support/words.hpp"
#include "harness/side/emulated.hpp"
#include "harness/support/text.hpp"
#include "harness/world/schema.hpp"

namespace doppel {
namespace {

using Ending = CallReport::Ending;

template <class... Numbers>
internal::TypeGetter find_type(const NumberSet& number) {
  for (const internal::TypeGetter type : {&internal::type_of<Numbers>...}) {
    if (type().kind == number.kind && type().size == number.size) return type;
  }
  std::unreachable();
}

Parameter by_value(const NumberSet& number) {
  return {Parameter::Passing::value,
          find_type<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                    std::uint16_t, std::uint32_t, std::uint64_t, float, double>(number)};
}

/// A request as a routine with no port. `parameters` holds those of its signature.
Routine routine_for(const CallRequest& request, std::vector<Parameter>& parameters) {
  Routine routine{.name = "call",
                  .entry = request.entry,
                  .convention = request.convention.clobbers(ebx, ebp, esi, edi),
                  .budget = request.budget};
  std::size_t dwords = 0;
  for (const CallArgument& argument : request.arguments) {
    parameters.push_back(
        argument.type ? by_value(*argument.type)
                      : Parameter{Parameter::Passing::pointer, &internal::type_of<std::uint8_t>});
    dwords += shape_of(parameters.back()).words();
    if (argument.type) continue;
    const auto size = static_cast<std::uint32_t>(argument.bytes.size());
    routine.rules.push_back(
        {.pattern = fmt::format("arg{}", parameters.size()), .domain = buffer(size, size)});
  }
  if (request.convention.kind == Convention::Kind::thiscall &&
      (parameters.empty() || shape_of(parameters[0]).size > 4 ||
       shape_of(parameters[0]).kind != emu::Shape::Kind::integer)) {
    fail("thiscall passes the object in ECX; give it as the first argument, such as zeros:64");
  }
  if (request.convention.locations.size() > dwords) {
    fail("--abi names {} registers, but the arguments have {} dwords",
         request.convention.locations.size(), dwords);
  }
  routine.port.signature = {parameters, request.result ? by_value(*request.result) : Parameter{}};
  return routine;
}

Ending ending_of(emu::Stop::Kind kind) {
  using enum emu::Stop::Kind;
  switch (kind) {
    case returned: return Ending::returned;
    case read_fault:
    case write_fault:
    case fetch_fault:
    case exception: return Ending::fault;
    case out_of_budget: return Ending::out_of_budget;
    case unknown_import: return Ending::unknown_import;
    default: return Ending::unknown_code;
  }
}

/// The original's side of that routine, with the request as its one case.
class SingleCall {
 public:
  SingleCall(const emu::Image& image, const CallRequest& request)
      : image_(image),
        request_(request),
        routine_(routine_for(request, parameters_)),
        schema_(routine_, arena_, true),
        world_(schema_, arena_, &image),
        calls_(world_),
        side_(world_, calls_, image, request.fpu_control) {
    Case values = schema_.simplest();
    schema_.find_scalar("rand.seed")->set(values, 1);
    for (std::size_t index = 0; index < request.arguments.size(); ++index) {
      const CallArgument& argument = request.arguments[index];
      const Scalar& scalar = *schema_.find_scalar(schema_.arguments[index]);
      if (argument.type) {
        scalar.set(values, argument.bits);
        continue;
      }
      // As near the end of its pages as an alignment of 16 allows, so that an overrun faults.
      const std::uint32_t buffer = schema_.objects[scalar.targets[0]].buffer;
      values.buffers[buffer] = argument.bytes;
      schema_.scalars[schema_.buffers[buffer].slack].set(values, -argument.bytes.size() % 16);
    }
    world_.load(values);
    for (const std::string& name : schema_.arguments) {
      const std::uint32_t object = schema_.find_object(name);
      extents_.push_back(object == none ? AddressRange{} : world_.extent(object));
    }
  }

  /// Runs with `garbage` in the registers and the stack.
  CallReport run(std::uint32_t garbage) {
    Outcome outcome;
    side_.run_with(garbage, outcome);
    CallReport report;
    if (outcome.ending == Outcome::Ending::finished) {
      if (request_.result) take_result(outcome, report);
    } else if (outcome.stop.kind == emu::Stop::Kind::returned) {
      report = {Ending::wrong_convention, misfit()};
    } else {
      report = {ending_of(outcome.stop.kind), explain(outcome.stop)};
    }
    if (const auto models = side_.models_used(); !models.empty()) {
      report.notes.push_back(fmt::format("modelled, not run: {}", fmt::join(models, ", ")));
    }
    for (const AddressRange extent : extents_)
      report.buffers.push_back(world_.bytes_after(outcome.changes, extent));
    take_changes(outcome.changes, report.changes);
    return report;
  }

 private:
  [[nodiscard]] std::string explain(const emu::Stop& stop) const {
    if (stop.kind == emu::Stop::Kind::unknown_import) {
      return fmt::format("used the import {}, which has no model",
                         printable(image_.imports[stop.tag].label()));
    }
    std::string text = emu::describe(stop);
    if (stop.kind == emu::Stop::Kind::out_of_budget) {
      text += "; it may be an endless loop, or need a larger --budget";
    } else if (stop.page == arena_.stack().end) {
      text += "; it takes more arguments on the stack than were given";
    }
    return text;
  }

  /// After a return: how the stack or the x87 stack is not as the request says, if it is not.
  [[nodiscard]] std::string misfit() const {
    const emu::Machine& machine = side_.machine();
    const emu::CallLayout& layout = calls_.routine.layout;
    const auto given = static_cast<std::int32_t>(layout.frame_size) - 4;
    const std::int32_t expected = given - static_cast<std::int32_t>(layout.left_on_return);
    const std::int32_t popped =
        given + static_cast<std::int32_t>(Address{machine.get(esp)} - arena_.stack().end);
    if (popped != expected) {
      std::string fix = "check --abi and the number of arguments";
      if (popped == 0) fix = "try --abi cdecl";
      if (popped == given)
        fix = layout.kind == Convention::Kind::registers ? "add --pops" : "try --abi stdcall";
      return fmt::format(
          "left the stack unbalanced: it popped {} bytes, and {} with these arguments "
          "pops {}; {}",
          popped, emu::name_of(layout.kind), expected, fix);
    }

    if (machine.x87_depth() == 0)
      return "left nothing on the x87 stack; give --returns an integer type";
    if (machine.x87_depth() == 1) return "left a value on the x87 stack; try --returns f64";
    return fmt::format("left {} values on the x87 stack", machine.x87_depth());
  }

  void take_result(const Outcome& outcome, CallReport& report) const {
    report.result = load_bits(outcome.result.data(), request_.result->size);
    if (request_.result->kind == Type::Kind::boolean) report.result = report.result != 0 ? 1 : 0;
    const Address pointer{static_cast<std::uint32_t>(report.result)};
    if (request_.result->size == 4 && !request_.result->is_float())
      report.points_to = argument_at(pointer);
  }

  [[nodiscard]] std::string argument_at(Address address) const {
    for (std::size_t index = 0; index < extents_.size(); ++index) {
      const AddressRange extent = extents_[index];
      if (!extent.begin || address < extent.begin || address > extent.end) continue;
      return fmt::format("arg{}+{}", index + 1, address - extent.begin);
    }
    return {};
  }

  [[nodiscard]] std::string name_place(Address address) const {
    if (std::string argument = argument_at(address); !argument.empty()) return argument;
    if (arena_.heap().contains(address))
      return fmt::format("heap+{}", address - arena_.heap().begin);
    return image_.describe(address);
  }

  void take_changes(const emu::Changes& lines, std::vector<CallReport::Change>& changes) const {
    for (const emu::ChangedLine& line : lines) {
      if (arena_.runtime_state().contains(line.address)) continue;
      for (std::uint32_t index = 0; index < line.bytes.size(); ++index) {
        const Address address = line.address + index;
        if (*world_.memory.at(address) == line.bytes[index]) continue;
        if (changes.empty() || address - changes.back().address != changes.back().after.size()) {
          changes.push_back({address, name_place(address)});
        }
        changes.back().before.push_back(*world_.memory.at(address));
        changes.back().after.push_back(line.bytes[index]);
      }
    }
  }

  const emu::Image& image_;
  const CallRequest& request_;
  const emu::Arena arena_{request_.entry};
  std::vector<Parameter> parameters_;
  const Routine routine_;
  const Schema schema_;
  World world_;
  CallLog calls_;
  EmulatedSide side_;
  std::vector<AddressRange> extents_;  ///< For each argument; empty for a number.
};

}  // namespace

std::optional<NumberSet> number_type(std::string_view name) {
  using enum Type::Kind;
  const std::string lower = lower_case(name);
  if (lower == "bool") return NumberSet(boolean, 1);
  if (!is_one_of(lower, "i8 i16 i32 i64 u8 u16 u32 u64 f32 f64")) return {};
  const Type::Kind kind = lower[0] == 'f'   ? floating
                          : lower[0] == 'i' ? signed_integer
                                            : unsigned_integer;
  return NumberSet(kind, static_cast<std::uint32_t>(std::stoi(lower.substr(1))) / 8);
}

Convention parse_convention(std::string_view text) {
  const std::string lower = lower_case(text);
  for (const Convention* known : {&cdecl, &stdcall, &thiscall, &fastcall}) {
    if (lower == emu::name_of(known->kind)) return *known;
  }
  Convention convention = registers();
  for (std::size_t start = 0; start <= lower.size();) {
    const std::size_t end = std::min(lower.find(',', start), lower.size());
    const std::string_view word = trim(std::string_view(lower).substr(start, end - start));
    const auto* reg =
        std::ranges::find(all_registers, word, [](Register each) { return name_of(each); });
    if (reg == all_registers.end() || *reg == esp ||
        std::ranges::contains(convention.locations, *reg, &Location::reg)) {
      fail(
          "--abi takes cdecl, stdcall, thiscall, fastcall or different registers such as edx,ecx; "
          "not \"{}\"",
          printable(text));
    }
    convention.locations.emplace_back(*reg);
    start = end + 1;
  }
  return convention;
}

CallArgument CallArgument::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string kind = colon == std::string_view::npos ? "" : lower_case(text.substr(0, colon));
  const std::string_view value = text.substr(colon + 1);
  CallArgument argument{number_type(kind)};
  if (const std::optional<NumberSet>& type = argument.type) {
    const std::optional<std::uint64_t> bits = type->parse(value);
    if (!bits) {
      fail("\"{}\" is not a number that {} holds; it goes from {} to {}", printable(value), kind,
           type->format(type->bits_at(type->allowed[0].low)),
           type->format(type->bits_at(type->allowed[0].high)));
    }
    argument.bits = *bits;
  } else if (kind == "str") {
    argument.bytes.assign_range(as_bytes(value));
    argument.bytes.push_back(0);
  } else if (kind == "hex") {
    const std::optional<std::vector<std::uint8_t>> bytes = from_hex(value);
    if (!bytes) fail("hex: takes pairs of hex digits, not \"{}\"", printable(value));
    argument.bytes = *bytes;
  } else if (kind == "zeros") {
    const std::optional<std::uint64_t> count = number_type("u32")->parse(value);
    if (!count || *count > Schema::buffer_limit) {
      fail("zeros: takes a count from 0 to {}, not \"{}\"", Schema::buffer_limit, printable(value));
    }
    argument.bytes.resize(*count);
  } else {
    fail(
        "the argument \"{}\" needs a type, as in i32:-5 u32:0x10 i64:7 f32:1.5 f64:2.5 str:hello "
        "hex:00ff zeros:64",
        printable(text));
  }
  return argument;
}

std::string_view name_of(CallReport::Ending ending) {
  constexpr std::array names{"returned",      "wrong convention", "fault",
                             "out of budget", "unknown import",   "unknown code"};
  return names[static_cast<std::size_t>(ending)];
}

CallReport call(const emu::Image& image, const CallRequest& request) {
  image.require_code(request.entry);
  SingleCall process(image, request);
  CallReport report = process.run(0xCCCCCCCC);
  if (report.ending != Ending::returned) return report;
  const CallReport again = process.run(0x13579BDF);
  if (again.ending != report.ending || again.result != report.result ||
      again.changes != report.changes) {
    report.notes.emplace_back(
        "the outcome depends on unset registers or stack; check --abi, --returns and the "
        "arguments");
  }
  return report;
}

}  // namespace doppel
