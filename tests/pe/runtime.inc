// The helpers that a compiler for 32-bit Windows expects its runtime to have.

using u64 = unsigned long long;

extern "C" {

int _fltused;
unsigned __security_cookie = 0xBB40E64E;

__attribute__((naked)) void __fastcall __security_check_cookie(unsigned) {
  __asm__("cmp ___security_cookie, %ecx; jne 1f; ret; 1: int3");
}

// Moves ESP down by EAX bytes, touching each page on the way.
__attribute__((naked)) void _chkstk() {
  __asm__(
      "push %ecx; lea 8(%esp), %ecx;"
      "1: cmp $0x1000, %eax; jb 2f; sub $0x1000, %ecx; test %eax, (%ecx); sub $0x1000, %eax; jmp 1b;"
      "2: sub %eax, %ecx; mov %esp, %eax; mov %ecx, %esp; mov (%eax), %ecx; jmp *4(%eax)");
}

u64 __stdcall divide(u64 dividend, u64 divisor) __asm__("__aulldiv");
u64 __stdcall divide(u64 dividend, u64 divisor) {
  u64 quotient = 0;
  for (int bit = 63; bit >= 0; --bit) {
    if (dividend >> bit < divisor) continue;
    dividend -= divisor << bit;
    quotient |= 1ULL << bit;
  }
  return quotient;
}

}  // extern "C"
