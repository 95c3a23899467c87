#include "harness/side/call_log.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/side/guard.hpp"
#include "harness/support/text.hpp"

namespace doppel {
namespace {

using Passing = Parameter::Passing;

// A larger object in guest memory is logged as the bytes in which it differs from the case.
constexpr std::uint32_t largest_copied = 256;
constexpr std::size_t longest_log = 256 << 20;

bool is_text(const Marshaller::Argument& argument) {
  return argument.passing == Passing::pointer && argument.is_const && argument.type != nullptr &&
         argument.type->is_character;
}

}  // namespace

CallLog::CallLog(World& world)
    : routine(world.schema.routine.convention, world.schema.routine.port.signature),
      pointees(world),
      world_(world),
      counts_(world.schema.routine.calls.size()) {
  for (const Routine::Call& call : world.schema.routine.calls) {
    if (call.callee->arguments.size() > call.callee->signature.parameters.size()) {
      fail("{} has more names than parameters", call.callee->name);
    }
    marshallers.emplace_back(call.callee->convention, call.callee->signature);
    std::vector<PointeeLog::Reach>& reach = reaches.emplace_back(call.callee->arguments.size());
    for (const StubOption& option : call.options) {
      if (option.argument == nullptr) continue;
      const auto index = std::ranges::find(call.callee->arguments, option.argument) -
                         call.callee->arguments.begin();
      // What a stub stores has its declared type, so that is all there is to read.
      reach.at(static_cast<std::size_t>(index)) = {option.count, true};
    }
  }
}

void CallLog::lead_pointees(std::uint32_t callee, std::span<const std::uint32_t> words,
                            PointeeLog::Site site) {
  const Marshaller& marshaller = marshallers[callee];
  for (std::uint32_t index = 0; index < marshaller.arguments.size() && !pointees.follows();
       ++index) {
    const PointeeLog::Reach& reach = reaches[callee][index];
    if (!marshaller.arguments[index].is_pointer() ||
        (reach.is_exact && reach.bytes == 0 && reach.known == nullptr))
      continue;
    pointees.add(made_, index, marshaller, reach, words, site);
  }
}

void CallLog::log_pointer(const Marshaller::Argument& argument, const NativeWord* slots,
                          bool content_matters, bool for_port) {
  Address address = world_.to_guest(*slots).value_or(Marshaller::local);
  if (world_.arena.stack().contains(address) || world_.arena.scratch().contains(address)) {
    address = Marshaller::local;
  }
  const auto* content = reinterpret_cast<const char*>(*slots);
  const std::uint64_t size = argument.size * (argument.passing == Passing::span ? slots[1] : 1);
  if (size > longest_log) abandon(Outcome::Ending::failed, "passed a span that is too long");
  const bool in_guest = address != Marshaller::local;
  if (argument.type == nullptr || !content_matters ||
      (in_guest && !world_.memory.is_readable(address, static_cast<std::uint32_t>(size)))) {
    append(&address, sizeof address);
    return;
  }
  if (in_guest && argument.size > largest_copied) {
    append(&address, sizeof address);
    if (for_port) world_.collect_globals();
    changes_.clear();
    world_.memory.log_changes({address, address + static_cast<std::uint32_t>(size)}, changes_);
    append(changes_.data(), changes_.size());
    return;
  }
  // What is only read may as well be the port's own copy, or its own string literal.
  append(argument.is_const ? &Marshaller::local : &address, sizeof address);
  const std::size_t length = is_text(argument) ? std::strlen(content) : size;
  Marshaller::clear_padding(argument, append(content, length), length);
}

void CallLog::answer(std::uint32_t callee, const NativeWord* arguments, NativeWord* result,
                     bool for_port) {
  const Marshaller& marshaller = marshallers[callee];
  const Schema::Answers& answers = world_.schema.answers[callee];
  if (log_->size() > longest_log) abandon(Outcome::Ending::failed, "made calls without end");
  entry_size_ = 0;
  *extend(1) = static_cast<std::uint8_t>(callee);
  std::uint32_t index = 0;
  for (const Marshaller::Argument& argument : marshaller.arguments) {
    const NativeWord* slots = arguments + argument.slot;
    if (argument.passing == Passing::value && argument.size == 4 && argument.mask.empty()) {
      store_bits(extend(8), 8, 4 | *slots << 32);
    } else {
      extend(4);
      const std::size_t start = entry_size_;
      if (argument.passing == Passing::value) {
        Marshaller::clear_padding(argument, append(slots, argument.size), argument.size);
      } else {
        const auto write =
            std::ranges::find(answers.writes, index, &Schema::Answers::Write::parameter);
        log_pointer(argument, slots, write == answers.writes.end() || write->compares_old_value,
                    for_port);
      }
      store_bits(&entry_[start - 4], 4, entry_size_ - start);
    }
    ++index;
  }
  log_->insert(log_->end(), entry_.data(), entry_.data() + entry_size_);
  if (pointees.follows()) {
    pointees.add_followed(made_, [&](std::uint32_t at) -> NativeWord {
      if (at >= marshaller.arguments.size() || !marshaller.arguments[at].is_pointer()) return 0;
      const NativeWord word = arguments[marshaller.arguments[at].slot];
      return marshaller.arguments[at].passing == Passing::value
                 ? world_.to_host(Address{static_cast<std::uint32_t>(word)}, true)
                 : word;
    });
  }
  ++made_;

  const Routine::Call& call = world_.schema.routine.calls[callee];
  if (call.answer == Routine::Call::Answer::model) {
    return call.model.invoke(call.model.closure, arguments, result);
  }
  const std::uint32_t turn = counts_[callee]++ % answers.count;
  for (const Schema::Answers::Write& write : answers.writes) {
    const Marshaller::Argument& argument = marshaller.arguments[write.parameter];
    if (auto* target = reinterpret_cast<void*>(arguments[argument.slot])) {
      copy_bytes(target, world_.resolved(write.offsets[turn]), argument.size);
    }
  }
  if (!answers.results.empty()) {
    marshaller.result_to_slots(world_, world_.resolved(answers.results[turn]), result, for_port);
  }
}

std::string CallLog::format(const Marshaller::Argument& argument,
                            std::span<const std::uint8_t> bytes) const {
  const auto format_typed = [&](std::span<const std::uint8_t> value) {
    if (value.size() != argument.size) return to_hex(value);
    if (argument.type->kind != Type::Kind::pointer)
      return format_value(*argument.type, value.data());
    return world_.format_address(Address{static_cast<std::uint32_t>(load_bits(value.data(), 4))});
  };
  if (argument.passing == Passing::value) return format_typed(bytes);
  if (bytes.size() < 4) return to_hex(bytes);
  const Address address{static_cast<std::uint32_t>(load_bits(bytes.data(), 4))};
  bytes = bytes.subspan(4);
  if (address == Marshaller::local && is_text(argument)) return quote(bytes);
  const std::string name = address == Marshaller::local ? "&" : world_.format_address(address);
  if (bytes.empty()) return address == Marshaller::local ? "&local" : name;
  if (address == Marshaller::local || argument.size <= largest_copied) {
    return fmt::format("{}{{{}}}", name, format_typed(bytes));
  }
  return fmt::format("{} with {}", name, format_stores(bytes));
}

std::string CallLog::format_stores(std::span<const std::uint8_t> bytes) const {
  std::vector<std::string> changes;
  for (; bytes.size() >= 5; bytes = bytes.subspan(5)) {
    const Address byte{static_cast<std::uint32_t>(load_bits(bytes.data(), 4))};
    const World::Spot spot = world_.spot_at(byte);
    std::uint64_t bits = load_bits(world_.memory.at(spot.range.begin), spot.range.size());
    for (;; bytes = bytes.subspan(5)) {
      const std::uint32_t offset =
          static_cast<std::uint32_t>(load_bits(bytes.data(), 4)) - spot.range.begin.value;
      reinterpret_cast<std::uint8_t*>(&bits)[offset] = bytes[4];
      if (bytes.size() < 10 ||
          !spot.range.contains(Address{static_cast<std::uint32_t>(load_bits(&bytes[5], 4))}))
        break;
    }
    const Type& type = spot.type != nullptr ? *spot.type : internal::type_of<std::uint8_t>();
    changes.push_back(fmt::format("{} = {}", spot.name,
                                  format_value(type, reinterpret_cast<std::uint8_t*>(&bits))));
  }
  return fmt::format("{{{}}}", fmt::join(changes, ", "));
}

std::vector<LoggedCall> CallLog::read(std::span<const std::uint8_t> log) const {
  const auto take = [&log](std::size_t count) {
    if (count > log.size()) fail("a log of calls is cut short");
    return std::exchange(log, log.subspan(count)).first(count);
  };
  std::vector<LoggedCall> calls;
  while (!log.empty()) {
    LoggedCall& call = calls.emplace_back(take(1)[0]);
    if (call.callee >= marshallers.size()) fail("a log of calls names an unknown callee");
    const CalleeDeclaration& callee = *world_.schema.routine.calls[call.callee].callee;
    std::vector<std::string> texts;
    for (const Marshaller::Argument& argument : marshallers[call.callee].arguments) {
      call.arguments.push_back(take(load_bits(take(4).data(), 4)));
      texts.push_back(fmt::format("{} = {}", callee.arguments[texts.size()],
                                  format(argument, call.arguments.back())));
    }
    call.text = fmt::format("{}({})", callee.name, fmt::join(texts, ", "));
  }
  return calls;
}

}  // namespace doppel
