// For each feature of bindings, a right port (right.NAME) and a wrong one (wrong.NAME).

#include <cmath>
#include <doppel/doppel.hpp>
#include <vector>

using namespace doppel;
using std::int32_t, std::int64_t, std::uint32_t;

DOPPEL_ORIGINAL(right).file("subjects.exe").stand_in();
DOPPEL_ORIGINAL(wrong).file("subjects.exe").stand_in();
DOPPEL_ORIGINAL(single).file("subjects.exe").stand_in().fpu_control(0x007F);

namespace {

/// Whether the port that is running makes its mistake.
bool slip = false;

template <class Result, class... Arguments>
void bind(const char* name, const char* function, const Convention& convention,
          Result (*port)(Arguments...), void (*rules)(RoutineBuilder&) = nullptr) {
  for (const bool wrong : {false, true}) {
    RoutineBuilder routine(wrong ? "wrong" : "right", name, __FILE__, __LINE__);
    routine.at(named(function), convention).port([port, wrong](Arguments... arguments) -> Result {
      slip = wrong;
      return port(arguments...);
    });
    if (rules != nullptr) routine.with(rules);
  }
}

struct Pair {
  int32_t first, second;
};
struct Methods {
  unknown<4> skip;
  Address area;
};
struct Shape {
  ptr<Methods> methods;
  int32_t side;
};
struct Link {
  int32_t value;
  ptr<Link> next;
};
struct Globals {
  unaligned<int32_t> score;
  std::uint8_t lives;
  unaligned<int32_t> best;
};

int32_t score = 0;
int32_t best = 0;

const Callee<int32_t(const char*, int32_t&)> measure{
    "measure", named("measure"), cdecl, {"name", "out"}};
const Callee<int64_t()> clock64{"clock64", named("clock64"), cdecl};
const Callee<double()> gravity{"gravity", named("gravity"), cdecl};
const Callee<void(const Pair&)> notify{"notify", named("notify"), cdecl};
const Callee<int32_t(Pair&)> triple{"triple", named("triple_first"), cdecl};
const Callee<int32_t(Shape&, int32_t)> area{"area", indirect, thiscall};
const Callee<int32_t(const char*)> print{"print", named("puts"), cdecl};
const Callee<int32_t(int32_t)> by_number{"by_number", import_ordinal("MSVCRT", 23), cdecl};

int32_t uses_triple(int32_t a) {
  Pair pair{a, 5};
  const int32_t mixed = triple(pair);
  return mixed ^ wrapping_shl(slip ? a : pair.first, 1);
}

int32_t uses_out(int32_t bias) {
  int32_t out = 0;
  if (measure("door", out) == 0) return 0;
  return slip ? bias : out ^ bias;
}

void bind_conventions() {
  bind(
      "stdcall", "_wide@16", stdcall, +[](std::int8_t a, int64_t b, std::uint16_t c) {
        return wrapping_add(wrapping_mul(b, a), slip ? static_cast<std::int16_t>(c) : c);
      });
  bind(
      "fastcall", "@fast@20", fastcall, +[](int32_t a, int64_t b, int32_t c, int32_t d) {
        if (slip) std::swap(c, d);
        return wrapping_add(wrapping_sub(a, wrapping_mul(static_cast<int32_t>(b >> 32), c)), d);
      });
  bind(
      "registers", "in_registers", registers(esi, edi),
      +[](uint32_t a, uint32_t b) { return slip ? a * 2 + b : a + b * 2; });
  bind(
      "struct_by_value", "swap_pair", cdecl,
      +[](Pair pair) { return Pair{pair.second, slip ? pair.second : pair.first}; });
}

void bind_calls() {
  bind("stub_writes", "uses_out", cdecl, uses_out,
       [](RoutineBuilder& routine) { routine.stub(measure, writes("out")); });
  bind(
      "stub_string", "uses_out", cdecl,
      +[](int32_t bias) {
        int32_t out = 0;
        return measure(slip ? "Door" : "door", out) != 0 ? out ^ bias : 0;
      },
      [](RoutineBuilder& routine) { routine.stub(measure, writes("out")); });
  bind(
      "stub_edx", "uses_edx", cdecl,
      +[] { return static_cast<int32_t>(clock64() >> (slip ? 31 : 32)); },
      [](RoutineBuilder& routine) { routine.stub(clock64); });
  bind(
      "stub_st0", "uses_st0", cdecl,
      +[](double mass) { return (slip ? static_cast<float>(gravity()) : gravity()) * mass; },
      [](RoutineBuilder& routine) {
        const Domain moderate = range(-1e9, -1e-9) | range(1e-9, 1e9);
        routine.stub(gravity).input("arg1", moderate).input("gravity.*", moderate);
      });
  bind(
      "call_order", "notifies", cdecl,
      +[](int32_t a, int32_t b) {
        notify(slip ? Pair{b, 1} : Pair{a, b});
        notify(slip ? Pair{a, b} : Pair{b, 1});
      },
      [](RoutineBuilder& routine) { routine.stub(notify); });
  bind("model", "uses_triple", cdecl, uses_triple, [](RoutineBuilder& routine) {
    routine.model(triple, [](Pair& pair) { return pair.first = ~pair.first; });
  });
  bind("left_original", "uses_triple", cdecl, uses_triple,
       [](RoutineBuilder& routine) { routine.original(triple); });
  bind(
      "virtual_call", "uses_virtual", cdecl,
      +[](Shape& shape) { return area(shape, slip ? 0 : shape.side) ^ 1; },
      [](RoutineBuilder& routine) {
        routine.stub(area)
            .field(&Shape::methods, non_null())
            .field(&Methods::area, points_to("area"));
      });
  bind(
      "imports", "uses_imports", cdecl,
      +[](int32_t a) {
        if (!slip) print("hello");
        return by_number(a) ^ 1;
      },
      [](RoutineBuilder& routine) { routine.stub(print).stub(by_number); });
  bind(
      "magic_value", "magic", cdecl,
      +[](uint32_t key) { return key == 0x5EC2E7 && !slip ? wrapping_add(print("found"), 1) : 0; },
      [](RoutineBuilder& routine) { routine.stub(print); });
}

void bind_runtime() {
  bind(
      "rand", "rolls", cdecl, +[] {
        const int32_t first = crt::rand();
        const int32_t second = crt::rand();
        if (slip) crt::rand();
        return first % 6 * 8 + second % 6;
      });
  bind(
      "heap", "prepend", cdecl, +[](ptr<Link> list, int32_t value) {
        auto* link = static_cast<Link*>(crt::malloc(sizeof(Link)));
        link->value = value;
        if (list || !slip) link->next = list;
        return link;
      });
  bind(
      "strings_and_maths", "root_of_length", cdecl, +[](const char* text) {
        const auto length = static_cast<double>(std::strlen(text));
        return (slip ? std::sqrt(static_cast<float>(length)) : std::sqrt(length)) + 1;
      });
  bind("thread_block", "with_seh", cdecl, +[](int32_t a) { return slip ? a & INT32_MAX : a; });
  bind(
      "stack_probe_and_cookie", "big_frame", cdecl,
      +[](uint32_t index) { return slip ? index % 5000 : index; });
}

void bind_memory() {
  bind(
      "native_globals", "add_score", cdecl,
      +[](int32_t points) {
        score ^= points;
        if (score > best && !slip) best = score;
      },
      [](RoutineBuilder& routine) {
        routine.global("score", 0x440000, score).global("best", 0x440005, best);
      });
  bind(
      "guest_globals", "add_score", cdecl,
      +[](int32_t points) {
        Globals& globals = *ptr<Globals>(Address{0x440000});
        globals.score = globals.score ^ points;
        if (globals.score > globals.best) globals.best = globals.score;
        if (slip) globals.lives = 3;
      },
      [](RoutineBuilder& routine) { routine.global<Globals>("globals", 0x440000); });
  bind(
      "undeclared_global", "add_score", cdecl, +[](int32_t points) {
        Globals& globals = *ptr<Globals>(Address{0x440000});
        if (!slip) globals.score = globals.score ^ points;
        if (globals.score > globals.best) globals.best = globals.score;
      });
  bind(
      "span", "invert", cdecl, +[](std::span<std::uint8_t> data) {
        for (std::uint8_t& byte : data.first(slip && data.size() == 33 ? 32 : data.size()))
          byte = static_cast<std::uint8_t>(~byte);
      });
  const auto sized = [](RoutineBuilder& routine) {
    routine.args("data", "size").input("data", buffer(0, 99)).input("size", length_of("data"));
  };
  bind(
      "read_past_end", "invert", cdecl,
      +[](volatile std::uint8_t* data, uint32_t size) {
        for (uint32_t at = 0; at < size; ++at) data[at] = static_cast<std::uint8_t>(~data[at]);
        if (slip) static_cast<void>(data[size] == 0);
      },
      sized);
  bind(
      "read_before_start", "invert", cdecl,
      +[](volatile std::uint8_t* data, uint32_t size) {
        for (uint32_t at = 0; at < size; ++at) data[at] = static_cast<std::uint8_t>(~data[at]);
        if (slip) static_cast<void>(data[-1] == 0);
      },
      sized);
  bind(
      "own_layout", "last_value", cdecl, +[](Link& first) {
        std::vector<int64_t> values{first.value};
        for (ptr<Link> link = first.next; link && (!slip || values.size() != 3); link = link->next)
          values.push_back(link->value);
        return static_cast<int32_t>(values.back());
      });
  bind(
      "aliases", "store_both", cdecl,
      +[](int32_t& a, int32_t& b) {
        a = 1;
        b = 2;
        return slip ? 1 : a;
      },
      [](RoutineBuilder& routine) { routine.input("arg2", may_alias("arg1")); });
}

void bind_floats() {
  bind(
      "x87", "third", cdecl,
      +[](double value) {
        return slip ? 1 / static_cast<double>(static_cast<float>(value)) : 1 / value;
      },
      [](RoutineBuilder& routine) {
        routine.input("arg1", range(-1e30, -1e-30) | range(1e-30, 1e30));
      });
  bind(
      "sse", "sse_scale", cdecl,
      +[](float a, float b) { return slip ? std::fma(a, b, 0.5F) : a * b + 0.5F; });
  bind(
      "fisttp", "truncate", cdecl,
      +[](double value) { return slip && value > 3e9 ? INT32_MAX : fisttp(value); });
}

[[maybe_unused]] const bool bound =
    (bind_conventions(), bind_calls(), bind_runtime(), bind_memory(), bind_floats(), true);

double single_third(std::int16_t value) { return 1.0F / static_cast<float>(value); }

}  // namespace

// With 24-bit precision the x87 divides as floats do.
DOPPEL_ROUTINE(single, third)
    .at(named("third"), cdecl)
    .port([](double value) { return single_third(static_cast<std::int16_t>(value)); })
    .input("arg1", one_of(3, 7, -11, 1000));
