#include "plain.hpp"

#include <algorithm>

namespace doppel::bench {
namespace {

constexpr std::array register_ids{UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX,
                                  UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI, UC_X86_REG_EDI};
constexpr std::size_t instruction_limit = 2'000'000'000;

void count_block(uc_engine*, std::uint64_t address, std::uint32_t, void* counters) {
  ++(*static_cast<std::uint8_t**>(counters))[address % emu::Edges::counter_count];
}

}  // namespace

PlainHarness::PlainHarness(Pair& pair)
    : pair_(pair),
      world_(pair.world),
      marshaller_(pair.subject.routine.convention, pair.subject.routine.port.signature),
      calls_(world_),
      targets_(world_, *pair.subject.image),
      own_counters_(emu::Edges::counter_count) {
  counters = own_counters_.data();
  uc_open(UC_ARCH_X86, UC_MODE_32, &engine_);
  const emu::Image& image = *pair.subject.image;
  const auto map = [&](AddressRange range, std::uint32_t rights) {
    uc_mem_map(engine_, range.begin.value, emu::round_up(range.size(), emu::page_size), rights);
    uc_mem_write(engine_, range.begin.value, world_.memory.at(range.begin), range.size());
  };
  constexpr std::uint32_t data = UC_PROT_READ | UC_PROT_WRITE;
  for (const emu::Section& section : image.sections)
    map(section.range, section.executable ? data | UC_PROT_EXEC : data);
  for (const AddressRange range : {world_.arena.stack(), world_.arena.runtime_state()})
    map(range, data);
  for (const Object& object : world_.schema.objects) {
    if (!object.is_fixed) map(object.region, data);
  }
  // `until` starts a page with nothing mapped below it, so Unicorn does not translate anew each
  // run.
  const AddressRange thunks{
      world_.arena.return_thunk(),
      world_.arena.import_thunk(static_cast<std::uint32_t>(image.imports.size()))};
  uc_mem_map(engine_, thunks.begin.value, thunks.size(), UC_PROT_READ | UC_PROT_EXEC);
  const std::uint16_t control = pair.subject.original.fpu_control;
  const std::uint32_t empty_stack = 0xFFFF;
  uc_reg_write(engine_, UC_X86_REG_FPCW, &control);
  uc_reg_write(engine_, UC_X86_REG_FPTAG, &empty_stack);
  uc_context_alloc(engine_, &clean_);
  uc_context_save(engine_, clean_);

  uc_hook hook = 0;
  uc_hook_add(engine_, &hook, UC_HOOK_BLOCK, reinterpret_cast<void*>(count_block),
              static_cast<void*>(&counters), 1, 0);
  const auto stop_in = [&](Address first, Address last) {
    uc_hook_add(engine_, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(on_stop), this, first.value,
                last.value);
  };
  for (const Address address : targets_.stops) {
    if (!thunks.contains(address)) stop_in(address, address);
  }
  if (!pair.subject.routine.calls.empty() || !pair.original->models_used().empty())
    stop_in(thunks.begin + emu::page_size, thunks.end);
}

std::uint32_t PlainHarness::get(const Location& location) const {
  std::uint32_t word = 0;
  uc_reg_read(engine_, register_ids[static_cast<std::size_t>(location.reg.value_or(esp))], &word);
  if (!location.reg)
    uc_mem_read(engine_, word + static_cast<std::uint32_t>(location.offset), &word, 4);
  return word;
}

void PlainHarness::put(const Location& location, std::uint32_t word) const {
  if (location.reg) {
    uc_reg_write(engine_, register_ids[static_cast<std::size_t>(*location.reg)], &word);
  } else {
    uc_mem_write(engine_, get(esp) + static_cast<std::uint32_t>(location.offset), &word, 4);
  }
}

void PlainHarness::return_from_call(std::uint32_t popped) const {
  const std::uint32_t back = get(slot(0));
  put(esp, get(esp) + 4 + popped);
  uc_reg_write(engine_, UC_X86_REG_EIP, &back);
}

void PlainHarness::on_stop(uc_engine* engine, std::uint64_t at, std::uint32_t, void* data) {
  PlainHarness& self = *static_cast<PlainHarness*>(data);
  const Address address{static_cast<std::uint32_t>(at)};
  const std::vector<Address>& callees = self.targets_.callees;
  const std::uint32_t import = (address - self.world_.arena.import_thunk(0)) / emu::page_size;
  if (const auto callee = std::ranges::find(callees, address); callee != callees.end()) {
    self.answer_stub(static_cast<std::uint32_t>(callee - callees.begin()));
  } else if (import < self.pair_.subject.image->imports.size()) {
    self.answer_import(*emu::find_runtime_function(self.pair_.subject.image->imports[import].name));
  } else {
    self.exit_ = address;
    uc_emu_stop(engine);
  }
}

void PlainHarness::answer_stub(std::uint32_t callee) {
  // Leaving out the reading of larger objects, which no shipped routine changes before a call,
  // favours this harness.
  constexpr std::uint32_t largest_read = 2048;
  const Marshaller& marshaller = calls_.marshallers[callee];
  std::array<std::uint32_t, 16> words{};
  std::array<NativeWord, 16> slots{};
  std::array<NativeWord, 16> result{};
  std::ranges::transform(marshaller.layout.words, words.begin(),
                         [this](const Location& at) { return get(at); });
  for (const Marshaller::Argument& argument : marshaller.arguments) {
    const Address address{words[argument.word]};
    if (argument.passing == Parameter::Passing::value || argument.is_const ||
        argument.size > largest_read)
      continue;
    uc_mem_read(engine_, address.value, world_.memory.for_writing(address, argument.size).data(),
                argument.size);
  }
  marshaller.to_slots(world_, words.data(), slots.data(), false);
  calls_.answer(callee, slots.data(), result.data(), false);
  for (const Schema::Answers::Write& write : world_.schema.answers[callee].writes) {
    const Marshaller::Argument& argument = marshaller.arguments[write.parameter];
    const Address address{words[argument.word]};
    uc_mem_write(engine_, address.value, world_.memory.at(address), argument.size);
  }
  marshaller.result_to_guest(world_, result.data(), reinterpret_cast<std::uint8_t*>(words.data()));
  put(eax, words[0]);
  return_from_call(marshaller.layout.frame_size - 4 - marshaller.layout.left_on_return);
}

// The shipped routines import only maths functions.
void PlainHarness::answer_import(const emu::RuntimeFunction& function) {
  std::array<double, 2> arguments{};
  uc_mem_read(engine_, get(esp) + 4, arguments.data(), 4 * function.known->dwords);
  const emu::RealArguments reals{.values = {arguments[0], arguments[1]}};
  const long double value =
      function.compute({.memory = world_.memory, .arena = world_.arena, .reals = &reals}).value;
  std::uint32_t status = 0;
  uc_reg_read(engine_, UC_X86_REG_FPSW, &status);
  status = (status & ~0x3800U) | ((status - 0x800) & 0x3800);
  uc_reg_write(engine_, UC_X86_REG_FPSW, &status);
  uc_reg_write(engine_, UC_X86_REG_ST0, &value);
  return_from_call(0);
}

bool PlainHarness::memory_agrees(const emu::Changes& by_port) {
  bool same = true;
  for (std::uint32_t object = 0; object < world_.schema.objects.size(); ++object) {
    const AddressRange extent = world_.extent(object);
    if (extent.size() == 0) continue;
    if (read_back_.size() < extent.size()) read_back_.resize(extent.size());
    uc_mem_read(engine_, extent.begin.value, read_back_.data(), extent.size());
    // Where the port wrote, compare with that, then put the starting bytes there for the rest.
    for (const emu::ChangedLine& line : by_port) {
      const AddressRange part{std::max(line.address, extent.begin),
                              std::min(line.address + line.size, extent.end)};
      if (part.begin >= part.end) continue;
      std::uint8_t* read = &read_back_[part.begin - extent.begin];
      same &= std::memcmp(read, &line.bytes[part.begin - line.address], part.size()) == 0;
      std::memcpy(read, world_.memory.at(part.begin), part.size());
    }
    same &= std::memcmp(read_back_.data(), world_.memory.at(extent.begin), extent.size()) == 0;
  }
  return same;
}

Verdict PlainHarness::run(const Case& values) {
  const Outcome& port = port_;
  world_.load(values);
  pair_.port->run(values, port_);
  for (std::uint32_t object = 0; object < world_.schema.objects.size(); ++object) {
    const AddressRange extent = world_.extent(object);
    if (extent.size() != 0)
      uc_mem_write(engine_, extent.begin.value, world_.memory.at(extent.begin), extent.size());
  }
  const emu::CallLayout& layout = marshaller_.layout;
  const Address until = world_.arena.return_thunk();
  put(esp, (world_.arena.stack().end - layout.frame_size).value);
  if (layout.return_slot) put(slot(static_cast<std::int32_t>(*layout.return_slot)), until.value);
  for (std::size_t word = 0; word < layout.words.size(); ++word)
    put(layout.words[word], world_.words()[word]);
  calls_.begin(log_);
  exit_ = {};
  const uc_err error =
      uc_emu_start(engine_, targets_.entry.value, until.value, 0, instruction_limit);
  world_.memory.take_changes(undone_);
  if (error != UC_ERR_OK) {
    // Without this, Unicorn takes the next exception for a double fault.
    uc_context_restore(engine_, clean_);
    return Verdict::out_of_domain;
  }

  result_.clear();
  const auto append = [this](const Location& at) {
    result_.append_range(std::bit_cast<std::array<std::uint8_t, 4>>(get(at)));
  };
  const std::vector<Routine::Exit>& exits = pair_.subject.routine.exits;
  if (const auto exit = std::ranges::find(exits, exit_, &Routine::Exit::address);
      exit != exits.end()) {
    for (const Output& output : exit->outputs) append(output.location);
  } else {
    for (const Register reg : layout.result_registers) append(reg);
    result_.resize(layout.result.size);
  }
  const bool same = port.ending == Outcome::Ending::finished && port.exit == exit_ &&
                    port.result == result_ && port.calls == log_ && memory_agrees(port.changes);
  return same ? Verdict::agree : Verdict::diverge;
}

}  // namespace doppel::bench
