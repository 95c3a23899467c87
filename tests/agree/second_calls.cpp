// What callees are given, and what the heap is left with.

#include "second.hpp"

namespace {

const Callee<void(const void*)> submit{"submit", named("submit"), cdecl};
const Callee<int32_t(const int16_t*, int32_t)> draw_line{"draw_line", named("draw_line"), cdecl};
const Callee<int32_t(const uint8_t*)> set_colour{"set_colour", named("set_colour"), cdecl};
const Callee<void(int32_t)> play_short{"play", named("play"), cdecl};
const Callee<void(int32_t, int32_t)> play{"play", named("play"), cdecl};
const Callee<void(const char*, int32_t)> log_short{"log_event", named("log_event"), cdecl};
const Callee<void(const char*, int32_t, int32_t)> log_event{"log_event", named("log_event"), cdecl};
const Callee<int32_t(Link*)> notify{"notify", named("notify"), cdecl};
const Callee<int32_t(char*)> open_file{"open_file", named("open_file"), cdecl};

template <int32_t last>
void send_command(int32_t x) {
  const std::array command{9, x, last};
  submit(command.data());
}
BIND(right_command, send_command, .port(send_command<77>).stub(submit));
BIND(unsure_end_of_command, send_command, .port(send_command<78>).stub(submit));
BIND(wrong_end_of_command, send_command, .port(send_command<78>).stub(submit, reads("arg1", 12)));

template <int16_t last>
void underline(int32_t x) {
  const std::array<int16_t, 4> points{static_cast<int16_t>(x), 0,
                                      static_cast<int16_t>(wrapping_add(x, 8)), last};
  draw_line(points.data(), 2);
}
BIND(right_points, underline, .port(underline<1>).stub(draw_line));
BIND(unsure_last_point, underline, .port(underline<0>).stub(draw_line));

template <uint8_t blue>
void tint(int32_t level) {
  const std::array<uint8_t, 3> rgb{static_cast<uint8_t>(level), 0, blue};
  set_colour(rgb.data());
}
BIND(right_colour, tint, .port(tint<200>).stub(set_colour));
BIND(wrong_blue, tint, .port(tint<201>).stub(set_colour));

BIND(unsure_short_import, beep, .port([](int32_t sound) { play_short(sound); }).stub(play_short));
BIND(cured_short_import, beep, .port([](int32_t sound) { play(sound, 100); }).stub(play));
BIND(unsure_short_variadic, report,
     .port([](int32_t score) { log_short("score %d of %d", score); }).stub(log_short));
BIND(cured_short_variadic, report,
     .port([](int32_t score) { log_event("score %d of %d", score, 10); }).stub(log_event));

template <bool too_late>
void mark_then_notify(Link& link) {
  if (too_late) notify(&link);
  if (link.next) link.next->value = 1;
  if (!too_late) notify(&link);
}
BIND(right_store_before_call, mark_then_notify, .port(mark_then_notify<false>).stub(notify));
BIND(wrong_store_after_call, mark_then_notify, .port(mark_then_notify<true>).stub(notify));

BIND(right_own_literal, open_save,
     .port([] { return open_file(const_cast<char*>("save.dat")); }).stub(open_file));
BIND(wrong_own_literal, open_save,
     .port([] { return open_file(const_cast<char*>("save.bak")); }).stub(open_file));
BIND(right_partly_filled, send_partly_filled, .stub(submit).port([](int32_t x) {
  const std::array<int32_t, 16> command{3, x};
  submit(command.data());
}));

template <int32_t change>
void send_buffer(int32_t x) {
  auto* command = static_cast<int32_t*>(crt::malloc(8));
  command[0] = 1;
  command[1] = x ^ change;
  submit(command);
  crt::free(command);
}
BIND(right_block_given, send_buffer, .port(send_buffer<0>).stub(submit));
BIND(unsure_block_given, send_buffer, .port(send_buffer<1>).stub(submit));

BIND(wrong_read_after_free, pop_value, .port([](Link& link) {
                                         crt::free(&link);
                                         return link.value;
                                       }));
BIND(wrong_not_freed, pop_value, .port([](Link& link) { return link.value; }));
BIND(wrong_freed_twice, pop_value, .port([](Link& link) {
                                     const int32_t value = link.value;
                                     crt::free(&link);
                                     crt::free(&link);
                                     return value;
                                   }));
BIND(right_freed_in_other_order, free_both, .port([](Link* a, Link* b) {
                                              crt::free(b);
                                              crt::free(a);
                                            }));

enum class OnFailure : uint8_t { frees, leaks, carries_on };

/// It allocates the second link first.
template <OnFailure on_failure>
Link* make_pair(int32_t a, int32_t b) {
  auto* second = static_cast<Link*>(crt::malloc(8));
  if (second == nullptr) return nullptr;
  auto* first = static_cast<Link*>(crt::malloc(8));
  if (first == nullptr && on_failure != OnFailure::carries_on) {
    if (on_failure == OnFailure::frees) crt::free(second);
    return nullptr;
  }
  *first = {a, ptr(second)};
  *second = {b, {}};
  return first;
}
BIND(right_allocated_in_other_order, make_pair, .port(make_pair<OnFailure::frees>));
BIND(wrong_leak_on_failure, make_pair, .port(make_pair<OnFailure::leaks>));
BIND(wrong_unchecked_allocation, make_pair, .port(make_pair<OnFailure::carries_on>));
BIND(right_without_checked_temporary, through_scratch, .port([](int32_t value) { return value; }));
BIND(wrong_leak, through_scratch,
     .port([](int32_t value) { return crt::malloc(16) != nullptr ? value : -1; }));

BIND(right_text_from_table, rank_name,
     .port([](int32_t rank) { return std::array{"Cadet", "Pilot", "Ace", "Cadet"}[rank & 3]; }));
BIND(wrong_text_from_table, rank_name,
     .port([](int32_t rank) { return std::array{"Cadet", "Pilot", "Aces", "Cadet"}[rank & 3]; }));

}  // namespace
