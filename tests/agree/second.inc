// Small originals, built with and without optimisation. second_*.cpp say what each one shows.

#define EXPORT __declspec(dllexport) __declspec(noinline)
#define IMPORT __declspec(dllimport)
#define OPAQUE __attribute__((optnone, noinline))
#define NAKED __attribute__((naked))

typedef unsigned char u8;
typedef unsigned short u16;

IMPORT void* calloc(unsigned, unsigned);
IMPORT void free(void*);
IMPORT void* malloc(unsigned);
IMPORT int memcmp(const void*, const void*, unsigned);
IMPORT void* memcpy(void*, const void*, unsigned);
IMPORT void* memset(void*, int, unsigned);
IMPORT char* strcpy(char*, const char*);
IMPORT unsigned strlen(const char*);
IMPORT int strncmp(const char*, const char*, unsigned);
IMPORT int _stricmp(const char*, const char*);

IMPORT void log_event(const char* format, ...);
IMPORT void play(int sound, int volume);
IMPORT void submit(const void* command);

const int _fltused = 0;

// All globals, from 0x10030000.
struct {
  int difficulty;   // 0x00
  int scores[8];    // 0x04
  int lives;        // 0x24
  int front[4];     // 0x28
  int back[4];      // 0x38
  char name[80];    // 0x48
  int after_name;   // 0x98
} game;

EXPORT void start_up(int level) {
  game.difficulty = level;
  game.after_name = level;
  game.scores[level & 7] = level;
}
EXPORT int doubled(int x) { return 2 * x; }

struct Link {
  int value;
  struct Link* next;
};

// Calls.
EXPORT OPAQUE int draw_line(const short* points, int count) { return points[2 * count - 1]; }
EXPORT OPAQUE int set_colour(const u8* rgb) { return rgb[0] + rgb[1] + rgb[2]; }
EXPORT OPAQUE int notify(struct Link* link) { return link->next ? link->next->value : 0; }
EXPORT OPAQUE int open_file(char* name) { return *name; }

EXPORT void send_command(int x) {
  const int command[3] = {9, x, 77};
  submit(command);
}
EXPORT void underline(int x) {
  const short points[4] = {x, 0, x + 8, 1};
  draw_line(points, 2);
}
EXPORT void tint(int level) {
  const u8 rgb[3] = {level, 0, 200};
  set_colour(rgb);
}
EXPORT void beep(int sound) { play(sound, 100); }
EXPORT void report(int score) { log_event("score %d of %d", score, 10); }
EXPORT void mark_then_notify(struct Link* link) {
  if (link->next) link->next->value = 1;
  notify(link);
}
EXPORT int open_save(void) { return open_file("save.dat"); }
EXPORT void send_partly_filled(int x) {
  int command[16];
  command[0] = 3;
  command[1] = x;
  submit(command);
}
EXPORT void send_buffer(int x) {
  int* command = malloc(8);
  command[0] = 1;
  command[1] = x;
  submit(command);
  free(command);
}

// State.
static OPAQUE int penalty(void) { return game.difficulty; }
EXPORT int damage(int base) { return base + penalty(); }
EXPORT void clear_scores(void) { memset(game.scores, 0, sizeof game.scores); }
EXPORT void clear_score(int player) { game.scores[player & 7] = 0; }
EXPORT void lose_life(void) { --game.lives; }
EXPORT int back_at(int index) { return game.back[index & 3]; }
struct Flags {
  u8 kind, hidden;
  int value;
};
EXPORT void reveal(struct Flags* flags) { flags->hidden = 0; }
EXPORT void copy_flags(struct Flags* to, const struct Flags* from) { *to = *from; }
EXPORT void clear_flags(struct Flags* flags) { memset(flags, 0, sizeof *flags); }
EXPORT int is_set(int flag) { return flag != 0; }
EXPORT int low_byte(u8 x) { return x; }
EXPORT void transfer(struct Link* from, struct Link* to) {
  const int value = from->value;
  from->value = 0;
  to->value += value;
}
EXPORT NAKED void single_precision(void) { __asm__("pushl $0x7F; fldcw (%esp); popl %eax; ret"); }
EXPORT NAKED void round_down(void) { __asm__("pushl $0x67F; fldcw (%esp); popl %eax; ret"); }

// The heap.
EXPORT int pop_value(struct Link* link) {
  const int value = link->value;
  free(link);
  return value;
}
EXPORT struct Link* make_pair(int a, int b) {
  struct Link* first = malloc(8);
  if (!first) return 0;
  struct Link* second = malloc(8);
  if (!second) {
    free(first);
    return 0;
  }
  first->value = a;
  first->next = second;
  second->value = b;
  second->next = 0;
  return first;
}
EXPORT OPAQUE int through_scratch(int value) {
  int* scratch = calloc(4, 4);
  if (!scratch) return -1;
  scratch[2] = value;
  value = scratch[2] + scratch[1];
  free(scratch);
  return value;
}
EXPORT void free_both(struct Link* a, struct Link* b) {
  free(a);
  free(b);
}
EXPORT const char* rank_name(int rank) {
  static const char* const names[] = {"Cadet", "Pilot", "Ace", "Cadet"};
  return names[rank & 3];
}

// Search and coverage.
static unsigned scramble(unsigned code) {
  code = (code ^ code >> 16) * 0x7FEB352D;
  code = (code ^ code >> 15) * 0x846CA68B;
  return code ^ code >> 16;
}
static OPAQUE int inner(unsigned code) { return scramble(code) == 0x2468ACE1 ? 7 : 0; }
static OPAQUE int outer(unsigned code) { return inner(code) + 1; }
EXPORT int nested(unsigned code) { return outer(code) * 2; }
EXPORT int is_lucky(unsigned code) { return scramble(code) == 0x13579BDF; }
EXPORT OPAQUE int clamp(int x, int low, int high) {
  if (low > high) return 0;
  return x < low ? low : x > high ? high : x;
}
EXPORT int percent(int x) { return clamp(x, 0, 100) + 1; }
static OPAQUE int on_idle(int x) { return x; }
static OPAQUE int on_secret(int x) { return -x; }
static int (*const handlers[2])(int) = {on_idle, on_secret};
EXPORT int dispatch(unsigned code, int x) { return handlers[scramble(code) / 0xFFFFFFFF](x) + 1; }
EXPORT NAKED int computed_jump(int x) {
  __asm__("movl 4(%esp), %eax; andl $1, %eax; pushl $2f; pushl $1f; jmp *(%esp,%eax,4);"
          "1: addl $8, %esp; movl $5, %eax; ret; 2: addl $8, %esp; movl $6, %eax; ret");
}

EXPORT int is_riff(const u8* header) { return memcmp(header, "RIFF\x10\0\0\0WAVE", 12) == 0; }
EXPORT int is_quit(const char* text) { return _stricmp(text, "Quit") == 0; }
EXPORT int has_prefix(const char* text) { return strncmp(text, "give ", 5) == 0; }
EXPORT int is_magic_word(const char* text) {
  const char* word = "xyzzy-plugh";
  while (*text && *text == *word) ++text, ++word;
  return *text == *word;
}

EXPORT int in_spot(int x, int y, int z, int w) { return (x == 70001) & (y == 123456) & (z == -99999) & (w > 5); }
EXPORT int is_boss_room(const u8* room) { return *(const int*)(room + 200) == 0x5EC12E7; }
EXPORT int length_up_to(const char* text) {
  int length = 0;
  while (text[length] && length < 700) ++length;
  return length;
}
EXPORT int count_up_to(const struct Link* link) {
  int count = 0;
  for (; link && count < 40; link = link->next) ++count;
  return count;
}
EXPORT void set_name(const char* text) { strcpy(game.name, text); }
EXPORT OPAQUE int first_of_copy(const char* text) {
  char copy[100];
  strcpy(copy, text);
  return copy[0];
}
static const int prices[5] = {10, 25, 60, 150, 400};
const int weights[3] = {1, 2, 3};
EXPORT int price_of(int item) { return prices[item]; }
// Its table is what follows `prices`.
EXPORT int weight_of(unsigned item) { return weights[item % 3]; }
// It indexes the table downwards from its end.
EXPORT NAKED int weight_from_end(unsigned item) {
  __asm__("movl 4(%esp), %eax; andl $1, %eax; notl %eax; movl _weights+12(,%eax,4), %eax; ret");
}
EXPORT OPAQUE int step_of(int frame) {
  const int steps[4] = {1, 3, 6, 3};
  return steps[frame];
}
