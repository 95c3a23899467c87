#include "harness/side/guard.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "doppel/guest/layout.hpp"
#include "harness/world/world.hpp"

namespace doppel {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
constexpr std::int64_t tick_nanoseconds = 100'000'000;
// A port that waits for ever uses no CPU time.
constexpr std::uint32_t most_ticks = 300;

std::array<struct sigaction, NSIG> previous_handlers;

[[noreturn]] void abandon_from(Outcome::Ending ending, std::string_view problem,
                               std::uintptr_t instruction) {
  sigjmp_buf* escape = guard_state.escape;
  if (escape == nullptr) {
    fmt::print(stderr, "doppel: code outside any port {}\n", problem);
    std::abort();
  }
  guard_state.escape = nullptr;
  Outcome& outcome = *guard_state.outcome;
  outcome.ending = ending;
  outcome.problem = problem;
  std::array<void*, 24> frames{};
  const std::span callers(frames.data(),
                          static_cast<std::size_t>(::backtrace(frames.data(), frames.size())));
  outcome.port_stack.clear();
  for (void* frame : callers) {
    const auto address = reinterpret_cast<std::uintptr_t>(frame);
    if (address == instruction) outcome.port_stack.clear();
    // A return address belongs to the next line; the byte before it is in the call.
    outcome.port_stack.push_back(address == instruction ? address : address - 1);
  }
  siglongjmp(*escape, 1);
}

[[noreturn]] void abandon_in_handler(int signal, std::string_view problem, void* context) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, signal);
  sigaddset(&blocked, SIGVTALRM);
  sigprocmask(SIG_UNBLOCK, &blocked, nullptr);
  abandon_from(
      Outcome::Ending::failed, problem,
      static_cast<std::uintptr_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]));
}

std::string_view describe_crash(int signal, std::uintptr_t address) {
  constexpr std::uintptr_t near_null = 0x10000;
  if (signal == SIGFPE) return "crashed: a divide error";
  if (signal == SIGABRT) return "aborted";
  if (signal == SIGILL || signal == SIGTRAP) return "crashed: a trap or an invalid instruction";
  if (address < near_null || address - guest_base < near_null)
    return "crashed: an access through a null pointer";
  if ((address - guest_base) >> 32 == 0) return "crashed: an access outside its objects";
  return "crashed: a bad access or a stack overflow";
}

void on_crash(int signal, siginfo_t* info, void* context) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  if (signal == SIGSEGV && loaded_world != nullptr) {
    emu::Memory* memory = &loaded_world->memory;
    const std::uintptr_t offset = address - memory->guarded_base();
    const Address guest{static_cast<std::uint32_t>(offset)};
    if (offset >> 32 == 0 && !memory->allows_writes(guest) && memory->watch(guest)) return;
  }
  if (guard_state.escape != nullptr)
    abandon_in_handler(signal, describe_crash(signal, address), context);
  sigaction(signal, &previous_handlers[static_cast<std::size_t>(signal)], nullptr);
  // A fault happens again on return; a signal that was sent has to be sent again.
  if (info->si_code <= 0 || signal == SIGTRAP) std::raise(signal);
}

void on_tick(int signal, siginfo_t*, void* context) {
  static std::uint64_t call = 0;
  static std::uint32_t ticks = 0;
  static double started = 0;
  if (guard_state.escape == nullptr) return;
  timespec clock{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
  const double now = static_cast<double>(clock.tv_sec) + static_cast<double>(clock.tv_nsec) / 1e9;
  if (call != guard_state.calls) {
    call = guard_state.calls;
    ticks = 0;
    started = now;
  }
  if (now - started > guard_state.seconds_allowed ||
      ++ticks > most_ticks * guard_state.seconds_allowed) {
    abandon_in_handler(signal, "did not return", context);
  }
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigemptyset(&action.sa_mask);
  sigaddset(&action.sa_mask, SIGVTALRM);
  struct sigaction previous{};
  sigaction(signal, &action, &previous);
  if (previous.sa_sigaction != handler)
    previous_handlers[static_cast<std::size_t>(signal)] = previous;
}

}  // namespace

void install_guard() {
  static pid_t installed_in = 0;
  if (std::exchange(installed_in, ::getpid()) == ::getpid()) return;

  // A stack overflow leaves no room for its handler.
  static std::array<std::byte, 256 << 10> handler_stack;
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  stack_t existing{};
  sigaltstack(nullptr, &existing);
  if ((existing.ss_flags & SS_DISABLE) != 0) sigaltstack(&stack, nullptr);
  // Its first use loads a library, which a handler must not do.
  std::array<void*, 1> frame{};
  ::backtrace(frame.data(), frame.size());
  for (const int signal : crash_signals) handle(signal, on_crash);
  handle(SIGVTALRM, on_tick);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event._sigev_un._tid = ::gettid();
  timer_t timer{};
  const itimerspec period{{0, tick_nanoseconds}, {0, tick_nanoseconds}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
      timer_settime(timer, 0, &period, nullptr) != 0) {
    fail("cannot start the timer that stops a hung port: {}", std::strerror(errno));
  }
}

void abandon(Outcome::Ending ending, std::string_view problem) {
  abandon_from(ending, problem, reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
}

void record_exception(Outcome& outcome) {
  outcome.ending = Outcome::Ending::failed;
  outcome.port_stack.clear();
  try {
    throw;
  } catch (const emu::BadAccess& access) {
    outcome.problem = fmt::format("made a bad access at {}", access.address);
  } catch (const std::exception& error) {
    outcome.problem = fmt::format("threw: {}", error.what());
  } catch (...) {
    outcome.problem = "threw an exception";
  }
}

}  // namespace doppel
