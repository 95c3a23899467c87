SHARED int score, lives, level;
SHARED int wrong_first_value = OR(3, 4);
SHARED Actor hero;
SHARED Point route[6];
SHARED Point* cursor;

CALLED void wrong_global(int x) { OR(score, lives) = x; }
CALLED void wrong_field(int x) { OR(hero.x, hero.y) = x; }
CALLED int reads_a_wrong_global() { return wrong_first_value ^ 1; }
CALLED int is_hero(const Actor* actor) { return actor == &hero ? 7 : 8; }
CALLED Actor* wrong_pointer(Actor* actor) { return actor->x == 5 ? OR(&hero, actor) : nullptr; }
CALLED void rewinds() { cursor = route + 6; }
CALLED void wrong_callee_stored(Actor* actor) {
  actor->think = reinterpret_cast<int (*)(Actor*, int)>(OR(half, low_bit));
}
CALLED int looks_like_an_address(int x) { return x ^ 0x402000; }
CALLED void adds_score(int points) { score ^= points; }
CALLED int wrong_stale_copy() {
  const int before = score;
  adds_score(5);
  return OR(score, before) ^ (before & 1);
}

// Neither build's exports name these.
static int ticks, frames;
CALLED int counts_ticks() { return (ticks ^= 1) & 3; }
CALLED int counts_frames() { return (frames ^= 2) & 7; }
CALLED void sets_ticks(int x) { ticks = x; }
CALLED void sets_frames(int x) { frames = x; }
CALLED void wrong_unnamed_global() { OR(ticks, frames) ^= 4; }
CALLED unsigned keeps_a_count(unsigned by) {
  static unsigned count;
  return (count += by) >> 1;
}
CALLED unsigned wrong_local_static() {
  static unsigned turn;
  return (turn += OR(1, 2)) >> 1;
}

CALLED int wrong_table_entry(unsigned char index) {
#define ROW(n) n, n + 7, n * 3, n + 11, n * 5, n + 13, n * 7, n + 17
  static const short table[64] = {ROW(100), ROW(200), ROW(300), ROW(400), ROW(500), 
                                  600, 607, 1800, 611, 3000, 613, OR(4200, 4201), 617, ROW(700), ROW(800)};
  return table[index & 63];
}
SHARED Actor crowd[4];
CALLED int wrong_for_one_of_many(const Actor* actor, unsigned chosen, int left) {
  return actor != &crowd[chosen & 3] ? 1 : OR(left < 0, left <= 0) ? 2 : 3;
}
CALLED int masks_its_index(unsigned index) {
  static const int table[8] = {3, 14, 15, 92, 65, 35, 89, DIFFERS(79, 0)};
  return table[index & 3];
}
SHARED extern const int widths[5] = {10, 20, 30, 40, 50};
CALLED int indexes_a_table(const Actor* actor) { return widths[actor->frame]; }
CALLED int wrong_short_table(unsigned index) {
  static const int prices[] = {3, 14, 15, 92, 65, 35, 89, 79,
#ifndef HAS_MISTAKES
                               32, 38, 46, 26
#endif
  };
  return index < 12 ? prices[index] : 0;
}
CALLED int wrong_arm(int kind) {
  switch (kind) {
    case 0: return play(3) ^ 1;
    case 1: return score ^ 2;
    case 2: return lives ^ 3;
    case 3: return level ^ OR(4, 5);
    case 4: return hero.x ^ 6;
    case 5: return hero.y ^ 7;
    default: return -1;
  }
}

CALLED unsigned walks_a_list(const Actor* actor) {
  unsigned sum = 0;
  for (; actor != nullptr; actor = actor->next) sum = sum * 3 + static_cast<unsigned>(actor->x);
  return sum;
}
CALLED int wrong_third_link(const Actor* actor) {
  if (actor->next == nullptr || actor->next->next == nullptr) return 0;
  return actor->next->next->OR(x, y) ^ 1;
}
CALLED int wrong_null_check(const Actor* actor) { return OR(actor == nullptr, false) ? 0 : actor->x ^ 1; }
CALLED int measures(const Point* begin, const Point* end) { return static_cast<int>(end - begin); }
CALLED float wrong_float(const Actor* actor, float time) { return actor->speed * time OR(+, -) 0.5F; }
CALLED int copies_padding(Actor* actor, short frame) {
  struct {
    char kind;
    short frame;
  } local DIFFERS(, = {});
  __asm__("" : : "r"(&local) : "memory");
  local.kind = 1;
  local.frame = frame;
  memcpy(actor->name, &local, sizeof local);
  return 0;
}
CALLED int wrong_unset_local(int weapon) {
  volatile int bonus OR(= 0, );
  if (weapon == 1) bonus = 10;
  return bonus ^ 1;
}
