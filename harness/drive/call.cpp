#include "harness/drive/call.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/call/caller.hpp"
#include "emu/support/files.hpp"
#include "emu/support/words.hpp"
#include "emu/windows/process.hpp"
#include "harness/input/schema.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

using Ending = CallReport::Ending;

emu::Shape shape_of(const std::optional<Values>& type) {
  using enum emu::Shape::Kind;
  return type ? emu::Shape{type->is_float() ? floating : integer, type->size} : emu::Shape{};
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

/// A process with the arguments laid out in it.
class Process {
 public:
  Process(const emu::Image& image, const CallRequest& request)
      : image_(image), request_(request), arena_(request.entry) {
    emu::map_system(memory_, arena_);
    emu::map_image(memory_, arena_, image);
    const std::uint32_t first_seed = 1;
    memory_.set(emu::rand_seed(arena_), &first_seed, sizeof first_seed);
    std::vector<emu::Shape> shapes;
    for (const CallArgument& argument : request.arguments) {
      shapes.push_back(argument.type ? shape_of(argument.type)
                                     : emu::Shape{emu::Shape::Kind::integer, 4});
      extents_.push_back(argument.type ? AddressRange{} : place(argument.bytes));
      std::uint64_t bits = argument.type ? argument.bits : extents_.back().begin.value;
      if (argument.type && argument.type->kind == Type::Kind::signed_integer) {
        bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(argument.type->number(bits)));
      }
      words_.push_back(static_cast<std::uint32_t>(bits));
      if (shapes.back().size == 8) words_.push_back(static_cast<std::uint32_t>(bits >> 32));
    }
    if (request.convention.kind == Convention::Kind::thiscall &&
        (shapes.empty() || shapes[0].size > 4 || shapes[0].kind != emu::Shape::Kind::integer)) {
      fail("thiscall passes the object in ECX; give it as the first argument, such as zeros:64");
    }
    if (request.convention.locations.size() > words_.size()) {
      fail("--abi names {} registers, but the arguments have {} dwords",
           request.convention.locations.size(), words_.size());
    }
    layout_ = emu::lay_out(request.convention, shapes, shape_of(request.result));
    caller_.emplace(memory_, arena_, image, emu::Machine::Options{request.fpu_control});
  }

  /// Runs with `garbage` in the registers and the stack.
  CallReport run(std::uint32_t garbage) {
    emu::Machine& machine = caller_->machine;
    machine.budget = request_.budget;
    machine.begin(garbage, true);
    const emu::Stop stop = caller_->call(request_.entry, layout_, words_.data());
    CallReport report{.ending = ending_of(stop.kind)};
    report.problem = report.ending == Ending::returned ? misfit() : explain(stop);
    if (report.ending == Ending::returned && !report.problem.empty()) {
      report.ending = Ending::wrong_convention;
    }
    if (report.ending == Ending::returned && request_.result) take_result(report);
    if (const auto models = caller_->models_used(); !models.empty()) {
      report.notes.push_back(fmt::format("modelled, not run: {}", fmt::join(models, ", ")));
    }
    for (const AddressRange extent : extents_) {
      report.buffers.emplace_back(memory_.at(extent.begin), memory_.at(extent.end));
    }
    take_changes(report.changes);
    return report;
  }

 private:
  /// Near the end of its own pages, so that an overrun faults.
  AddressRange place(const std::vector<std::uint8_t>& bytes) {
    constexpr std::uint32_t alignment = 16;
    constexpr std::uint32_t gap = 16 * emu::page_size;
    const auto size = static_cast<std::uint32_t>(bytes.size());
    const AddressRange pages{free_, free_ + emu::round_up(size, emu::page_size)};
    if (pages.end + gap > arena_.objects().end) {
      fail("the arguments take more than {} MiB", arena_.objects().size() >> 20);
    }
    free_ = pages.end + gap;
    const Address begin = pages.end - emu::round_up(size, alignment);
    if (size > 0) {
      memory_.map(pages, emu::Memory::readable | emu::Memory::writable);
      memory_.set(begin, bytes.data(), size);
    }
    return {begin, begin + size};
  }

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
    const emu::Machine& machine = caller_->machine;
    const auto given = static_cast<std::int32_t>(layout_.frame_size) - 4;
    const std::int32_t expected = given - static_cast<std::int32_t>(layout_.left_on_return);
    const std::int32_t popped =
        given + static_cast<std::int32_t>(Address{machine.get(esp)} - arena_.stack().end);
    if (popped != expected) {
      std::string fix = "check --abi and the number of arguments";
      if (popped == 0) fix = "try --abi cdecl";
      if (popped == given)
        fix = layout_.kind == Convention::Kind::registers ? "add --pops" : "try --abi stdcall";
      return fmt::format(
          "left the stack unbalanced: it popped {} bytes, and {} with these arguments "
          "pops {}; {}",
          popped, emu::name_of(layout_.kind), expected, fix);
    }
    if (machine.x87_depth() == (layout_.returns_in_x87() ? 1 : 0)) return {};
    if (machine.x87_depth() == 0)
      return "left nothing on the x87 stack; give --returns an integer type";
    if (machine.x87_depth() == 1) return "left a value on the x87 stack; try --returns f64";
    return fmt::format("left {} values on the x87 stack", machine.x87_depth());
  }

  void take_result(CallReport& report) {
    caller_->take_result(layout_, reinterpret_cast<std::uint8_t*>(&report.result));
    report.result &= request_.result->mask();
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

  void take_changes(std::vector<CallReport::Change>& changes) {
    emu::Changes lines;
    memory_.take_changes(lines);
    for (const emu::ChangedLine& line : lines) {
      if (arena_.runtime_state().contains(line.address)) continue;
      for (std::uint32_t index = 0; index < line.bytes.size(); ++index) {
        const Address address = line.address + index;
        if (*memory_.at(address) == line.bytes[index]) continue;
        if (changes.empty() || address - changes.back().address != changes.back().after.size()) {
          changes.push_back({address, name_place(address)});
        }
        changes.back().before.push_back(*memory_.at(address));
        changes.back().after.push_back(line.bytes[index]);
      }
    }
  }

  const emu::Image& image_;
  const CallRequest& request_;
  emu::Arena arena_;
  emu::Memory memory_;
  Address free_ = arena_.objects().begin;
  std::vector<AddressRange> extents_;  ///< For each argument; empty for a number.
  std::vector<std::uint32_t> words_;
  emu::CallLayout layout_;
  std::optional<emu::Caller> caller_;
};

}  // namespace

std::optional<Values> number_type(std::string_view name) {
  using enum Type::Kind;
  const std::string lower = lower_case(name);
  if (lower == "bool") return Values(boolean, 1);
  if (!is_one_of(lower, "i8 i16 i32 i64 u8 u16 u32 u64 f32 f64")) return {};
  const Type::Kind kind = lower[0] == 'f'   ? floating
                          : lower[0] == 'i' ? signed_integer
                                            : unsigned_integer;
  return Values(kind, static_cast<std::uint32_t>(std::stoi(lower.substr(1))) / 8);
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
  if (const std::optional<Values>& type = argument.type) {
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
  Process process(image, request);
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
