#include "emu/cpu/machine.hpp"

#include <deque>

#include "emu/cpu/engine.hpp"
#include "emu/cpu/fiber.hpp"
#include "emu/cpu/inspector.hpp"
#include "emu/cpu/repeats.hpp"
#include "emu/cpu/selections.hpp"
#include "emu/cpu/stack.hpp"
#include "emu/cpu/tracer.hpp"

namespace doppel::emu {
namespace {

FloatModes modes_of(std::uint16_t control, std::uint32_t mxcsr) {
  constexpr std::uint32_t x87_used = 0x1F3F;
  constexpr std::uint32_t x87_always_set = 0x40;
  constexpr std::uint32_t sse_modes = 0xFFC0;
  return {static_cast<std::uint16_t>((control & x87_used) | x87_always_set),
          static_cast<std::uint16_t>(mxcsr & sse_modes)};
}

}  // namespace

/// Unicorn runs on a fiber. At a breakpoint it is *parked*: its hook has switched back to the
/// caller, and the next run goes on from there without the cost of `uc_emu_start`. Every other stop
/// leaves `uc_emu_start`.
class Machine::Core {
 public:
  Core(Machine& machine, Memory& memory, const Arena& arena, Options options)
      : engine(memory, arena, options.fpu_control),
        inspector(memory, arena, engine),
        selections(engine, machine.edges, machine.counters),
        machine_(machine),
        memory_(memory),
        arena_(arena),
        stack_(memory, arena.stack()),
        escort_(options.escort) {
    if (escort_ != nullptr) {
      inspector.intercept(
          {.kind = Stop::Kind::intercepted, .tag = Escort::tag, .at = escort_thunk()});
    }
    engine.hook(UC_HOOK_TLB_FILL, &on_page, this);
    engine.hook(UC_HOOK_BLOCK, &on_block, this);
    engine.hook(UC_HOOK_INTR, &on_interrupt, this);
    if (options.trace != nullptr) {
      engine.hook(UC_HOOK_CODE, &on_step, this);
      tracer_.emplace(*options.trace, engine, memory);
    }
  }

  void begin(std::uint32_t garbage, bool thorough) {
    const bool periodic = ++runs_ % 1024 == 0;
    if (periodic || thorough || inspector.changes_modes || generation_ != memory_.generation())
        [[unlikely]] {
      if (periodic) retire_hooks();
      tidy(garbage, thorough);
    }
    if (inspector.sets_direction && runs_downwards()) [[unlikely]] {
      tidy(garbage, true);
    }
    if (inspector.uses_fpu) engine.reset_fpu();
    stack_.refill(garbage, std::exchange(went_further_, false) || periodic || thorough);
    // Odd factors keep the registers distinct, so that a check of saved ones sees a swap.
    std::uint64_t* const registers = engine.registers();
    for (std::uint32_t index = 0; index < all_registers.size(); ++index) {
      registers[index] = static_cast<std::uint32_t>(garbage * (2 * index + 1));
    }
  }

  [[gnu::always_inline]] const Stop& run(Address address) {
    from_ = {};
    next_ = address;
    if (parked_at_ == nullptr) {
      // The fiber starts the engine at `next_`.
    } else if (parked_at_->kind == Stop::Kind::returned) {
      memory_.write_scratch(inspector.mailbox(), address);
    } else if (const Address slot = Address{machine_.get(Register::esp)} - 4;
               arena_.stack().contains(slot)) {
      memory_.write_scratch(slot, address);
      machine_.set(Register::esp, slot.value);
    } else {
      unpark();
    }
    if (inspector.uses_fpu) {
      resume_in_default_modes();
    } else {
      fiber_.resume();
    }
    if (wrote_to_code_) [[unlikely]] {
      if (const std::optional<Address> where = inspector.overwritten()) {
        return stop_ = {.kind = Stop::Kind::changed_code, .at = *where};
      }
    }
    return parked_at_ != nullptr ? *parked_at_ : stop_;
  }

  /// Leaves `uc_emu_start`, keeping the registers.
  void unpark() {
    if (parked_at_ == nullptr) return;
    leaving_ = true;
    uc_emu_stop(engine.handle());
    fiber_.resume();
  }

  void replace_code(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
    unpark();
    selections.forget_all();
    for (const Hook& hook : std::exchange(hooks_, {})) engine.unhook(hook.handle);
    inspector.forget_inspections();
    inspector.code.replace(address, bytes, on_top);
    uc_ctl_flush_tb(engine.handle());
  }

  Engine engine;
  Inspector inspector;
  Selections selections;

 private:
  /// Unicorn does some SSE arithmetic on the host, so it must not see a mode that a port has set.
  void resume_in_default_modes() {
    constexpr std::uint32_t default_modes = 0x1F80;
    constexpr std::uint32_t flags = 0x3F;
    const std::uint32_t modes = __builtin_ia32_stmxcsr();
    const bool differs = (modes & ~flags) != default_modes;
    if (differs) __builtin_ia32_ldmxcsr(default_modes);
    fiber_.resume();
    if (differs) __builtin_ia32_ldmxcsr(modes);
  }

  [[nodiscard]] Address escort_thunk() const {
    return arena_.callee_thunk(Arena::callee_limit - 1);
  }

  [[nodiscard]] bool runs_downwards() const { return (engine.eflags() & flag::direction) != 0; }

  void retire_hooks() {
    selections.retire_finished();
    // The hooks are brought up to date when the engine next starts.
    if (selections.hooks_are_stale()) unpark();
  }

  void tidy(std::uint32_t garbage, bool thorough) {
    if (thorough || inspector.changes_modes) {
      unpark();
      engine.reset();
      engine.set(UC_X86_REG_EFLAGS, (garbage & flag::arithmetic) | Engine::fixed_flags);
      for (int index = 0; index < 8; ++index) {
        engine.set(UC_X86_REG_XMM0 + index, std::array{garbage, garbage, garbage, garbage});
      }
    }
    if (stack_.shrink() || generation_ != memory_.generation()) uc_ctl_flush_tlb(engine.handle());
    generation_ = memory_.generation();
  }

  [[noreturn]] static void serve(void* data) {
    for (Core& self = *static_cast<Core*>(data);; self.fiber_.suspend()) self.run_engine();
  }

  void run_engine() {
    uc_err error = UC_ERR_OK;
    do {
      update_hooks();
      // What an engine that stops for no reason we know of has done.
      stop_ = {.kind = Stop::Kind::exception, .tag = Stop::invalid_opcode};
      error = uc_emu_start(engine.handle(), next_.value, 0, 0, 0);
    } while (std::exchange(restart_, false));
    parked_at_ = nullptr;
    unfinished_repair_ = nullptr;
    if (std::exchange(leaving_, false)) return;
    if (error == UC_ERR_EXCEPTION) stop_ = refused_;
    if (!stop_.at) stop_.at = Address{engine.get<std::uint32_t>(UC_X86_REG_EIP)};
    went_further_ = true;
    engine.reset();
    if (stack_.shrink()) uc_ctl_flush_tlb(engine.handle());
  }

  /// The engine must not be running.
  void update_hooks() {
    if (!std::exchange(needs_translation_, false) && !selections.hooks_are_stale()) return;
    selections.update_hooks();
    add_hooks();
    uc_ctl_flush_tb(engine.handle());
  }

  void add_hooks() {
    for (Breakpoint* breakpoint : std::exchange(unhooked_, {})) {
      if (std::exchange(breakpoint->hooked, true)) continue;
      const Address at = breakpoint->address;
      if (!tracer_ || breakpoint->stop) machine_.edges.pass_through(at);
      if (tracer_) continue;
      Hook& hook = hooks_.emplace_back(this, breakpoint);
      hook.handle = engine.hook(UC_HOOK_CODE, &on_breakpoint, &hook, at.value, at.value);
    }
  }

  [[gnu::always_inline]] void park(const Breakpoint& breakpoint) {
    parked_at_ = &*breakpoint.stop;
    fiber_.suspend();
  }

  /// False if that stopped the machine.
  bool apply(void (*part)(RepairRun&)) {
    if (part != nullptr) part(repair_run_);
    if (!repair_run_.stop) return true;
    unfinished_repair_ = nullptr;
    halt(*std::exchange(repair_run_.stop, {}));
    return false;
  }

  bool finish_repair() { return apply(std::exchange(unfinished_repair_, nullptr)); }

  void visit(const Breakpoint& breakpoint) {
    if (breakpoint.stop) return park(breakpoint);
    repair_run_.instruction = breakpoint.instruction;
    repair_run_.saved.reset();
    if (breakpoint.checks_alignment && !apply(check_alignment)) return;
    unfinished_repair_ = breakpoint.repair.after;
    apply(breakpoint.repair.before);
  }

  void halt(const Stop& stop) {
    stop_ = stop;
    uc_emu_stop(engine.handle());
  }

  /// Leaves the engine before the block at `address`, to add hooks and enter that block again.
  void restart(Address address) {
    restart_ = true;
    next_ = address;
    ++machine_.budget;
    halt({});
  }

  // Every block comes through here, so this does no more than count.
  static void on_block(uc_engine* engine, std::uint64_t address, std::uint32_t size, void* data) {
    Core& self = *static_cast<Core*>(data);
    Machine& machine = self.machine_;
    const Address begin{static_cast<std::uint32_t>(address)};
    const std::uint64_t key = Edges::key_of(self.from_, begin);
    const Edges::Entry& edge = machine.edges.first_try(key);
    if (--machine.budget < 0 || edge.key != key || edge.is_unaccepted()) [[unlikely]] {
      [[clang::musttail]] return on_unusual_block(engine, address, size, data);
    }
    self.enter(edge, begin + size);
  }

  [[gnu::noinline]] static void on_unusual_block(uc_engine*, std::uint64_t address,
                                                 std::uint32_t size, void* data) {
    Core& self = *static_cast<Core*>(data);
    Edges& edges = self.machine_.edges;
    const Address begin{static_cast<std::uint32_t>(address)};
    if (self.machine_.budget < 0)
      return self.halt({.kind = Stop::Kind::out_of_budget, .at = begin});
    const std::uint64_t key = Edges::key_of(self.from_, begin);
    Edges::Entry* edge = &edges.find(key);
    if (edge->key != key) edge = self.add_edge(key, {begin, begin + size});
    if (edge == nullptr) return self.restart(begin);
    if (edge->is_unaccepted()) {
      edges.hold(*edge);
      self.went_further_ = true;
    }
    self.enter(*edge, begin + size);
  }

  /// Null if the block has to be translated again first.
  [[gnu::noinline]] Edges::Entry* add_edge(std::uint64_t key, AddressRange block) {
    const Inspector::Inspection found = inspector.inspect(block);
    unhooked_ = found.unhooked;
    // A traced machine has a hook on every instruction already.
    if (tracer_ && !found.changed_bytes) add_hooks();
    needs_translation_ = found.changed_bytes || !unhooked_.empty();
    if (!tracer_) {
      for (const Instruction* selection : found.selections)
        selections.watch(*selection, block.begin);
    }
    if (needs_translation_ || selections.hooks_are_stale()) return nullptr;
    Edges::Entry& edge = machine_.edges.add(key, block.size());
    const Breakpoint* breakpoint = inspector.breakpoint_at(block.begin);
    if (breakpoint != nullptr && !breakpoint->hooked) {
      edge.flags |= Edges::stops;
      edge.breakpoint = breakpoint->index;
    } else if (!tracer_ && from_ == block.end && is_simple_repeat(engine.code(block.begin))) {
      edge.flags |= Edges::repeats;
    }
    return &edge;
  }

  [[gnu::always_inline]] void enter(const Edges::Entry& edge, Address end) {
    const std::uint16_t flags = edge.flags;
    from_ = end;
    count(edge, 1);
    if (flags == 0) [[likely]] {
      return;
    }
    return flags == Edges::stops ? park(inspector.intercepted(edge.breakpoint)) : repeat(edge);
  }

  [[gnu::noinline]] void repeat(const Edges::Entry& edge) {
    if (inspector.changes_modes || (inspector.sets_direction && runs_downwards())) return;
    const std::uint32_t turns = run_more_turns(engine.code(from_ - edge.size), memory_,
                                               engine.registers(), machine_.budget);
    machine_.budget -= turns;
    count(edge, turns);
  }

  void count(const Edges::Entry& edge, std::uint32_t times) const {
    if (std::uint8_t* counters = machine_.counters)
      counters[edge.counter] += static_cast<std::uint8_t>(times);
  }

  static void on_breakpoint(uc_engine*, std::uint64_t, std::uint32_t, void* data) {
    const Hook& hook = *static_cast<Hook*>(data);
    if (hook.core->finish_repair()) hook.core->visit(*hook.breakpoint);
  }

  static void on_interrupt(uc_engine*, std::uint32_t vector, void* data) {
    Core& self = *static_cast<Core*>(data);
    const Address next{self.engine.get<std::uint32_t>(UC_X86_REG_EIP)};
    self.halt(vector == Stop::breakpoint
                  ? Stop{.kind = Stop::Kind::missing_code, .at = next - 1}
                  : Stop{.kind = Stop::Kind::exception, .tag = vector, .at = next});
  }

  static bool on_page(uc_engine*, std::uint64_t address, uc_mem_type access, uc_tlb_entry* entry,
                      void* data) {
    Core& self = *static_cast<Core*>(data);
    const Address page{static_cast<std::uint32_t>(address)};
    const std::uint8_t rights = self.memory_.rights(page);
    const auto refuse = [&](Stop::Kind kind) {
      self.refused_ = {.kind = kind, .page = page};
      return false;
    };
    if (access == UC_MEM_FETCH) {
      if ((rights & Memory::executable) == 0 && !self.arena_.thunks().contains(page)) {
        return refuse(Stop::Kind::fetch_fault);
      }
      self.inspector.code.load_page(page);
      self.wrote_to_code_ |= self.memory_.allows_writes(page);
      *entry = {.paddr = Engine::code_half + page.value, .perms = UC_PROT_EXEC};
      return true;
    }
    if (access == UC_MEM_WRITE && !self.memory_.watch(page)) return refuse(Stop::Kind::write_fault);
    if ((rights & Memory::readable) == 0) return refuse(Stop::Kind::read_fault);
    const bool writable = self.memory_.allows_writes(page);
    self.wrote_to_code_ |= writable && self.inspector.code.has_loaded(page);
    self.stack_.reach(page);
    self.memory_.note_use(page);
    *entry = {
        .paddr = page.value,
        .perms = writable ? static_cast<uc_prot>(UC_PROT_READ | UC_PROT_WRITE) : UC_PROT_READ};
    return true;
  }

  static void on_step(uc_engine*, std::uint64_t at, std::uint32_t, void* data) {
    Core& self = *static_cast<Core*>(data);
    const Address address{static_cast<std::uint32_t>(at)};
    if (!self.finish_repair()) return;
    const Breakpoint* breakpoint = self.inspector.breakpoint_at(address);
    const bool stops = breakpoint != nullptr && breakpoint->stop;
    const bool replaced = breakpoint != nullptr && breakpoint->repair.replaces;
    const Instruction* instruction = stops || self.tracer_->is_filler(address)
                                         ? nullptr
                                         : self.inspector.code.instruction_at(address);
    if (self.escort_ != nullptr && instruction != nullptr && !self.escort_->admits(*instruction)) {
      self.tracer_->begin_step(nullptr, false);
      return self.engine.set(UC_X86_REG_EIP, self.escort_thunk().value);
    }
    self.tracer_->begin_step(instruction, replaced);
    if (self.escort_ == nullptr && instruction != nullptr && instruction->selects()) {
      self.selections.count(address, *instruction->condition, self.engine.eflags());
    }
    if (breakpoint != nullptr && breakpoint->hooked) self.visit(*breakpoint);
  }

  struct Hook {
    Core* core;
    const Breakpoint* breakpoint;
    uc_hook handle = 0;
  };

  Machine& machine_;
  Memory& memory_;
  Arena arena_;
  Stack stack_;
  Escort* escort_;
  Fiber fiber_{serve, this};
  const Stop* parked_at_ = nullptr;
  Address from_;  ///< The end of the last block.
  Address next_;  ///< Where the engine starts, if it is not parked.
  Stop stop_;
  Stop refused_;
  std::vector<Breakpoint*> unhooked_;
  std::deque<Hook> hooks_;
  RepairRun repair_run_{engine, memory_};
  void (*unfinished_repair_)(RepairRun&) = nullptr;
  std::optional<Tracer> tracer_;
  std::uint32_t runs_ = 0;
  std::uint32_t generation_ = 0;
  bool leaving_ = false;
  bool restart_ = false;
  bool needs_translation_ = false;
  bool went_further_ = true;
  bool wrote_to_code_ = false;
};

Machine::Machine(Memory& memory, const Arena& arena, Options options)
    : core_(std::make_unique<Core>(*this, memory, arena, options)),
      registers_(core_->engine.registers()),
      initial_modes_(modes_of(options.fpu_control, FloatModes{}.sse)) {}

Machine::~Machine() { core_->unpark(); }

void Machine::intercept(Address address, std::uint32_t tag, Stop::Kind kind) {
  core_->inspector.intercept({.kind = kind, .tag = tag, .at = address});
}

void Machine::replace_code(Address address, std::span<const std::uint8_t> bytes, bool on_top) {
  core_->replace_code(address, bytes, on_top);
  edges = {};
}

void Machine::ignore_outcomes(Address address) { core_->selections.ignore(address); }

void Machine::begin(std::uint32_t garbage, bool thorough) {
  if (edges.holds_any()) edges.reject();
  core_->begin(garbage, thorough);
}

const Stop& Machine::run(Address address) { return core_->run(address); }

FloatModes Machine::float_modes() const {
  if (!core_->inspector.sets_float_modes) return initial_modes_;
  return modes_of(core_->engine.get<std::uint16_t>(UC_X86_REG_FPCW),
                  core_->engine.get<std::uint32_t>(UC_X86_REG_MXCSR));
}

void Machine::set_x87_control(std::uint16_t control) {
  core_->inspector.uses_fpu = true;
  core_->engine.set<std::uint32_t>(UC_X86_REG_FPCW, control);
}

double Machine::sse_double(std::uint32_t index) const {
  return core_->engine.get<std::array<double, 2>>(UC_X86_REG_XMM0 + static_cast<int>(index))[0];
}

void Machine::set_sse_double(std::uint32_t index, double value) {
  core_->engine.set(UC_X86_REG_XMM0 + static_cast<int>(index), std::array{value, 0.0});
}

std::uint32_t Machine::x87_depth() const {
  return core_->inspector.uses_fpu ? core_->engine.x87_depth() : 0;
}

void Machine::push_x87(long double value) {
  core_->inspector.uses_fpu = true;
  core_->engine.push_x87(value);
}

long double Machine::pop_x87() { return core_->engine.pop_x87(); }

void Machine::pop_x87(std::uint32_t size, std::uint8_t* bytes) {
  store_x87(pop_x87(), core_->engine.get<std::uint16_t>(UC_X86_REG_FPCW), size, bytes);
}

}  // namespace doppel::emu
