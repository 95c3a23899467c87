// Originals for the tests of the emulator and the harness, compiled for 32-bit Windows.

#include <stdint.h>

#define ROUTINE extern "C" __declspec(dllexport) __declspec(noinline)
#define ASSEMBLY(name, code) \
  ROUTINE __attribute__((naked)) void name() { __asm__(".intel_syntax noprefix\n" code "\n.att_syntax"); }

extern "C" {
__declspec(dllimport) void* malloc(uint32_t);
__declspec(dllimport) void free(void*);
__declspec(dllimport) int rand();
__declspec(dllimport) int puts(const char*);
__declspec(dllimport) char* getenv(const char*);
__declspec(dllimport) int by_number(int);
__declspec(dllimport) double sqrt(double);
__declspec(dllimport) uint32_t strlen(const char*);
}

// The section after .text, .rdata and .data, so at 0x440000.
#pragma pack(push, 1)
struct Globals { int32_t score; uint8_t lives; int32_t best; };
#pragma pack(pop)
extern "C" __declspec(dllexport) __attribute__((section(".game"))) Globals globals = {7, 3, 9};

struct Pair { int32_t first, second; };
struct Shape { struct Methods { void* skip; int32_t(__thiscall* area)(Shape*, int32_t); }* methods; int32_t side; };
struct Link { int32_t value; Link* next; };

// Conventions.
ROUTINE int64_t __stdcall wide(int8_t a, int64_t b, uint16_t c) { return a * b + c; }
ROUTINE int32_t __fastcall fast(int32_t a, int64_t b, int32_t c, int32_t d) { return a - int32_t(b >> 32) * c + d; }
ROUTINE int32_t __stdcall pops_two(int32_t a, int32_t b) { return a ^ b; }
ROUTINE int32_t add_two(int32_t a, int32_t b) { return a + b; }
ROUTINE Pair swap_pair(Pair pair) { return {pair.second, pair.first}; }
ASSEMBLY(in_registers, "lea eax, [esi + edi * 2]\n ret")
ASSEMBLY(clobbers_ebx, "mov ebx, 1\n xor eax, eax\n ret")

// Callees.
extern "C" volatile int32_t sink = 0;
ROUTINE int32_t measure(const char* name, int32_t* out) { *out = sink; return *name + sink; }
ROUTINE int64_t clock64() { return int64_t(sink) * sink; }
ROUTINE double gravity() { return sink; }
ROUTINE void notify(const Pair* pair) { sink = pair->first + pair->second; }
ROUTINE int32_t triple_first(Pair* pair) { pair->first *= 3; return pair->first ^ pair->second; }

ROUTINE int32_t uses_out(int32_t bias) { int32_t out; return measure("door", &out) != 0 ? out ^ bias : 0; }
ROUTINE int32_t uses_edx() { return int32_t(clock64() >> 32); }
ROUTINE double uses_st0(double mass) { return gravity() * mass; }
ROUTINE void notifies(int32_t a, int32_t b) { Pair one{a, b}, two{b, 1}; notify(&one); notify(&two); }
ROUTINE int32_t uses_triple(int32_t a) { Pair pair{a, 5}; return triple_first(&pair) ^ pair.first << 1; }
ROUTINE int32_t uses_virtual(Shape* shape) { return shape->methods->area(shape, shape->side) ^ 1; }
ROUTINE int32_t uses_imports(int32_t a) { puts("hello"); return by_number(a) ^ 1; }
ROUTINE int32_t uses_getenv() { return getenv("HOME") != nullptr; }
ROUTINE int32_t rolls() { const int32_t first = rand(); return first % 6 * 8 + rand() % 6; }
ROUTINE Link* prepend(Link* list, int32_t value) {
  Link* link = static_cast<Link*>(malloc(sizeof(Link)));
  *link = {value, list};
  return link;
}
ROUTINE double root_of_length(const char* text) { return sqrt(strlen(text)) + 1; }

// Globals, buffers and links.
ROUTINE void add_score(int32_t points) { globals.score ^= points; if (globals.score > globals.best) globals.best = globals.score; }
ROUTINE void invert(uint8_t* data, uint32_t size) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (uint32_t at = 0; at < size; ++at) data[at] = ~data[at];
}
ROUTINE int32_t last_value(Link* link) { while (link->next != nullptr) link = link->next; return link->value; }
ROUTINE int32_t store_both(int32_t* a, int32_t* b) { *a = 1; *b = 2; return *a; }
ROUTINE void clear_third(int32_t* fields) { fields[2] = 0; }
ROUTINE int32_t magic(uint32_t key) { if (key == 0x5EC2E7) return puts("found") + 1; return 0; }

// Windows.
ASSEMBLY(with_seh, "push 0\n push dword ptr fs:[0]\n mov fs:[0], esp\n mov eax, fs:[0x18]\n sub eax, [eax + 0x18]\n"
                   "add eax, [esp + 12]\n pop dword ptr fs:[0]\n pop ecx\n ret")
ROUTINE __declspec(strict_gs_check) __attribute__((minsize)) int32_t big_frame(uint32_t index) {
  volatile int32_t table[5000];
  table[index % 5000] = int32_t(index);
  return table[index % 5000];
}

// Floats. Each x87 routine takes two 80-bit values in slots of 16 bytes and stores two back.
ASSEMBLY(third, "fld1\n fdiv qword ptr [esp + 4]\n ret")
ROUTINE float sse_scale(float a, float b) { return a * b + 0.5F; }
#define X87(name, code) ASSEMBLY(x87_##name, "mov eax, [esp + 4]\n fld tbyte ptr [eax + 16]\n fld tbyte ptr [eax]\n" code \
                                 "\n fstp tbyte ptr [eax]\n fninit\n ret")
X87(fsin, "fsin") X87(fcos, "fcos") X87(fsincos, "fsincos\n fsubp") X87(fptan, "fptan\n fmulp") X87(fpatan, "fpatan")
X87(f2xm1, "f2xm1") X87(fyl2x, "fyl2x") X87(fyl2xp1, "fyl2xp1") X87(fprem, "fprem") X87(fprem1, "fprem1")
ASSEMBLY(truncate, "fld qword ptr [esp + 4]\n fisttp dword ptr [esp + 4]\n mov eax, [esp + 4]\n ret")
ASSEMBLY(reciprocal, "rcpss xmm0, dword ptr [esp + 4]\n movd eax, xmm0\n ret")

// Ways to end badly.
ASSEMBLY(divides, "mov eax, 100\n cdq\n idiv dword ptr [esp + 4]\n ret")
ASSEMBLY(calls_null, "xor eax, eax\n call eax\n ret")
ASSEMBLY(reads_null, "mov dword ptr [0x440000], 99\n xor eax, eax\n mov eax, [eax]\n ret")
ASSEMBLY(writes_code, "mov byte ptr [0x410000], 0\n ret")
ASSEMBLY(spins, "std\n fld1\n 1: jmp 1b")
ASSEMBLY(traps, "nop\n int3")
ASSEMBLY(halts, "nop\n hlt\n ret")
ASSEMBLY(invalid, "ud2")
ASSEMBLY(recurses, "1: call 1b")
ASSEMBLY(unbalanced, "pop eax\n push 0\n jmp eax")
ASSEMBLY(leaves_direction_set, "std\n ret")
// The argument points to ESI, EDI, ECX, and a word for EAX whose lowest bit is the direction flag.
#define REPEAT(name) ASSEMBLY(rep_##name, "mov edx, [esp + 4]\n mov esi, [edx]\n mov edi, [edx + 4]\n" \
  "mov ecx, [edx + 8]\n mov eax, [edx + 12]\n test al, 1\n jz 1f\n std\n 1: rep " #name "\n cld\n ret")
REPEAT(movsb) REPEAT(movsd) REPEAT(stosb) REPEAT(stosd)
ASSEMBLY(state, "pushfd\n pop eax\n and eax, 0x400\n add eax, [0x440000]\n ret")
ASSEMBLY(garbage_local, "sub esp, 8\n mov eax, [esp + 4]\n add esp, 8\n ret")
ASSEMBLY(garbage_branch, "xor eax, eax\n test esi, esi\n jnz 1f\n inc eax\n 1: ret")
// No square is 99, but that is beyond what doppel proves.
ASSEMBLY(dead_branch, "mov eax, [esp + 4]\n and eax, 15\n mov ecx, eax\n imul ecx, ecx\n cmp ecx, 99\n jne 1f\n xor eax, eax\n 1: ret")
