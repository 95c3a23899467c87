#include "tests/cpu/host.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>

namespace doppel::emu {
namespace {

/// Two more pages: the code that enters and leaves 32-bit mode, and the stack for that.
constexpr Address gate = 0x600000;
constexpr Address gate_stack = 0x601000;
constexpr std::array host_pages{Rig::entry, Rig::data, gate, gate_stack};
constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

sigjmp_buf after_fault;
std::array<struct sigaction, fault_signals.size()> old_actions;
stack_t old_signal_stack;
std::array<char, 1 << 16> signal_stack;

void on_fault(int signal) { siglongjmp(after_fault, signal); }

/// Linux gives 32-bit code the selector 0x23. The upper halves of the registers, and all of R8 to
/// R15, are undefined after it has run, so RSP is kept in memory.
[[gnu::naked]] void call_through_gate() {
  asm(R"(push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
         mov %rsp, 0x601800
         mov $0x601F00, %esp
         movl $0x600000, (%rsp)
         movl $0x23, 4(%rsp)
         mov $0x600040, %eax
         call *%rax
         mov 0x601800, %rsp
         pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
         ret)");
}

}  // namespace

HostCpu::HostCpu() {
  const stack_t stack{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  sigaltstack(&stack, &old_signal_stack);
  struct sigaction action{};
  action.sa_handler = on_fault;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (std::size_t index = 0; index < fault_signals.size(); ++index) {
    sigaction(fault_signals[index], &action, &old_actions[index]);
  }
  for (const Address page : host_pages) {
    if (mmap(at(page), page_size, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != at(page)) {
      return;
    }
  }
  // push ss; pop ds; push ss; pop es; mov eax, entry; call eax; retf
  std::ranges::copy(from_hex("16 1F 16 07 B800104000 FFD0 CB"), at(gate));
  // A far call saves 32 bits of its return address, so it has to be here too: lcall [rsp + 8]; ret
  std::ranges::copy(from_hex("FF5C2408 C3"), at(gate + 0x40));
  *at(Rig::entry) = 0xC3;
  usable_ = call() == 0;
}

HostCpu::~HostCpu() {
  for (std::size_t index = 0; index < fault_signals.size(); ++index) {
    sigaction(fault_signals[index], &old_actions[index], nullptr);
  }
  sigaltstack(&old_signal_stack, nullptr);
  if (!usable_) return;
  for (const Address page : host_pages) munmap(at(page), page_size);
}

std::uint8_t* HostCpu::at(Address address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the point.
  return reinterpret_cast<std::uint8_t*>(std::uintptr_t{address.value});
}

std::int32_t HostCpu::call() {
  const std::int32_t signal = sigsetjmp(after_fault, 0);
  if (signal == 0) call_through_gate();
  constexpr std::uint32_t default_modes = 0x1F80;
  asm volatile("cld; fninit; ldmxcsr %0" : : "m"(default_modes) : "memory");
  return signal;
}

}  // namespace doppel::emu
