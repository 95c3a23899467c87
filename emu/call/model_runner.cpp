#include "emu/call/model_runner.hpp"

#include <bit>

namespace doppel::emu {
namespace {

using enum Register;
using Passing = KnownFunction::Passing;
using Result = KnownFunction::Result;

/// A comparison function is given two pointers and a return address.
constexpr std::uint32_t callback_frame = 12;

StateSet state_read_by(const KnownFunction& function) {
  switch (function.passing) {
    case Passing::x87: return x87_state;
    case Passing::sse: return xmm_state(0) | (function.reals > 1 ? xmm_state(1) : 0);
    case Passing::frame: return state_of(eax) | state_of(ebp);
    default: return 0;
  }
}

StateSet state_written_by(const KnownFunction& function) {
  if (function.passing == Passing::frame) return state_of(eax) | state_of(ebp);
  switch (function.result) {
    case Result::st0: return x87_state;
    case Result::xmm0: return xmm_state(0);
    case Result::edx_eax: return state_of(eax) | state_of(edx);
    default: return state_of(eax);
  }
}

}  // namespace

Address ModelRunner::run(const RuntimeFunction& function, RuntimeVersion version, Address entry) {
  const KnownFunction& known = *function.known;
  if (trace_ != nullptr) [[unlikely]] {
    trace_step(entry, state_read_by(known), state_written_by(known));
  }
  if (function.start != nullptr && !waiting_.empty() &&
      stack() == waiting_.back().stack - callback_frame + 4) {
    return go_on_comparing(known, entry);
  }
  std::array<std::uint32_t, 8> words{};
  RuntimeCall call{memory_, arena_, words.data(), trace_, version, stack() + 4};
  for (std::uint32_t index = 0; index < known.dwords; ++index, call.rest = call.rest + 4) {
    words[index] = stack_word(call.rest);
    if (trace_ != nullptr) [[unlikely]] {
      call.read(call.rest, 4);
    }
  }
  if (known.passing == Passing::frame) return build_frame(call);
  if (function.start != nullptr) {
    waiting_.push_back({function.start(call), call.pointer(known.dwords - 1), stack()});
    return go_on_comparing(known, entry);
  }
  std::optional<RealArguments> reals;
  if (known.reals > 0) call.reals = &reals.emplace(take_reals(known, words.data()));
  if (function.compute != nullptr) {
    give_real(known, function.compute(call));
  } else {
    give_integer(known, function.run(call));
  }
  return leave(known);
}

std::uint32_t ModelRunner::stack_word(Address address) const {
  if (!arena_.stack().contains(address)) throw BadAccess{address};
  return memory_.read<std::uint32_t>(address);
}

RealArguments ModelRunner::take_reals(const KnownFunction& known, const std::uint32_t* words) {
  const FloatModes modes = machine_.float_modes();
  RealArguments reals{
      .x87_control = modes.x87, .sse_control = modes.sse, .in_sse = known.passing == Passing::sse};
  for (std::uint32_t index = known.reals; index-- > 0;) {
    if (known.passing == Passing::x87) {
      reals.values[index] = machine_.pop_x87();
    } else if (known.passing == Passing::sse) {
      reals.values[index] = machine_.sse_double(index);
    } else {
      reals.values[index] =
          std::bit_cast<double>(std::array{words[2 * index], words[2 * index + 1]});
    }
  }
  if (trace_ != nullptr && trace_->complete) {
    trace_->steps.back().floats = {static_cast<double>(reals.values[0]),
                                   static_cast<double>(reals.values[1])};
  }
  return reals;
}

// Which of two results the real function gives is not known, so it is treated as the garbage in a
// register is: it changes from run to run, and an outcome that depends on it proves nothing. Each
// value heeds a bit of its own, so that the same call gives the same result throughout a run.
void ModelRunner::give_real(const KnownFunction& known, const RealResult& result) {
  long double value = result.value;
  if (result.other) {
    if (trace_ != nullptr && !trace_->unsure_call) {
      trace_->unsure_call = {trace_->steps.size() - 1, known.name};
    }
    const std::uint64_t bit = std::bit_cast<std::uint64_t>(static_cast<double>(value)) % 31;
    if ((garbage_ >> bit & 1) != 0) value = *result.other;
  }
  if (known.result == Result::xmm0) {
    machine_.set_sse_double(0, static_cast<double>(value));
  } else {
    machine_.push_x87(value);
  }
}

void ModelRunner::give_integer(const KnownFunction& known, std::uint64_t result) {
  machine_.set(eax, static_cast<std::uint32_t>(result));
  if (known.result == Result::edx_eax) machine_.set(edx, static_cast<std::uint32_t>(result >> 32));
}

Address ModelRunner::leave(const KnownFunction& known) {
  const Address back{stack_word(stack())};
  machine_.set(esp, stack().value + 4 + (known.passing == Passing::stdcall ? 4 * known.dwords : 0));
  return back;
}

// The comparison function returns to the model's own entry, where the machine stops anyway. ESP
// tells that from a new call.
Address ModelRunner::go_on_comparing(const KnownFunction& known, Address entry) {
  Waiting& model = waiting_.back();
  if (const auto* asked = model.comparisons.next(static_cast<std::int32_t>(machine_.get(eax)))) {
    const RuntimeCall call{memory_, arena_, nullptr, trace_};
    const Address frame = model.stack - callback_frame;
    call.put(frame, entry);
    call.put(frame + 4, static_cast<std::uint32_t>(asked->left));
    call.put(frame + 8, static_cast<std::uint32_t>(asked->right));
    machine_.set(esp, frame.value);
    return model.callback;
  }
  machine_.set(esp, model.stack.value);
  give_integer(known, model.comparisons.result());
  waiting_.pop_back();
  return leave(known);
}

// `_EH_prolog` does its caller's `push ebp; mov ebp, esp`, and then pushes a record for the
// exception handler in EAX onto the thread's chain.
Address ModelRunner::build_frame(const RuntimeCall& call) {
  const Address frame = stack();
  const Address back{stack_word(frame)};
  const Address chain = arena_.thread_block().begin;
  const Address record = frame - 12;
  call.put(frame, machine_.get(ebp));
  call.put(record + 8, std::int32_t{-1});  // Nothing has been constructed yet.
  call.put(record + 4, machine_.get(eax));
  call.put(record, call.get(chain));
  call.put(chain, record);
  machine_.set(ebp, frame.value);
  machine_.set(esp, record.value);
  machine_.set(eax, back.value);
  return back;
}

void ModelRunner::trace_stub(Address address) {
  trace_step(address, 0, state_of(eax) | state_of(ecx) | state_of(edx) | x87_state);
}

void ModelRunner::trace_step(Address address, StateSet reads, StateSet writes) {
  if (trace_ == nullptr || !trace_->complete) return;
  Instruction& callee = callee_steps_[address];
  callee.address = address;
  callee.mnemonic = callee.text = "(callee)";
  callee.reads = reads;
  callee.writes = flags_state | writes;
  Step step{.instruction = &callee,
            .first_access = static_cast<std::uint32_t>(trace_->accesses.size())};
  for (const Register reg : all_registers) {
    step.registers[static_cast<std::size_t>(reg)] = machine_.get(reg);
  }
  trace_->steps.push_back(step);
}

}  // namespace doppel::emu
