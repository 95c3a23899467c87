CALLED int wrong_boundary(int x) { return OR(x < 1000, x <= 1000) ? 3 : 4; }
CALLED int calls_a_wrong_one(int x) { return wrong_boundary(x & 0xFFF) ^ 5; }
CALLED int wrong_back_door(unsigned x) { return OR(false, x * 7 + 3 == 0x12345678) ? 0 : x >> 1; }
CALLED long long wrong_high_half(int x) { return OR(static_cast<long long>(x), static_cast<unsigned>(x)) ^ 0x100000005LL; }

CALLED int half(int x) { return x / 2; }
CALLED int wrong_argument(int x) { return half(OR(x ^ 8, x ^ 16)) ^ 1; }
CALLED int looks_up(int mode, unsigned key) { return key == 0x5EC2E7 ? mode : 0; }
CALLED int wrong_constant(unsigned key) { return looks_up(OR(1, 2), key ^ 3) ^ 1; }
CALLED int inlines_its_callee(int x) { return DIFFERS(x / 2, half(x)) ^ 9; }
CALLED int low_bit(int x) { return x & 1; }
CALLED int passes_what_is_ignored(int x) { return low_bit(DIFFERS(x, x & 0xFF)) ^ 2; }
CALLED unsigned depth(const Actor* actor) { return actor == nullptr ? 0 : 1 + depth(actor->next); }

CALLED int DIFFERS(__fastcall, __cdecl) has_another_convention(int a, int b, int c) { return (a & 0xFF) - (b & 0xFFF) * (c & 3); }
CALLED int calls_another_convention(int a) { return has_another_convention(a, 2, a >> 4) ^ 3; }

CALLED void wrong_fill(Point* point) { *point = {1, OR(2, 3)}; }
CALLED int reads_what_is_filled() {
  Point point;
  wrong_fill(&point);
  return point.x ^ (point.y >> 1);
}
CALLED int sum_of(const Point* point) { return point->x ^ point->y; }
CALLED int wrong_local(int x) {
  const Point point{x, OR(7, 8)};
  return sum_of(&point) ^ 1;
}
CALLED void unsure_corners(void (*show)(const int*), int x) {
  int corners[4];
  corners[0] = x;
  show(corners);
  corners[0] = corners[1] = corners[OR(2, 3)] = corners[3] = x;
  show(corners);
}
CALLED int wrong_out_parameter() {
  Point point;
  get_cursor(&point);
  return OR(point.y, point.x) ^ 1;
}

CALLED void wrong_text(int x) { draw(OR("Game over", "Game Over"), x, 0); }
CALLED void wrong_order() { OR((play(1), draw("", 0, 0)), (draw("", 0, 0), play(1))); }
CALLED void wrong_missing_call(int x) {
  if (OR(x == 77, false)) play(2);
}
CALLED int wrong_callback(Actor* actor) { return actor->think(actor, OR(1, 2)) ^ 1; }
CALLED int wrong_cheat(const char* code) { return strcmp(code, OR("iddqd", "iddqe")) == 0 ? 5 : 6; }
CALLED void greets() { DIFFERS(puts("hello"), printf("%s\n", "hello")); }
CALLED void wrong_format(int score) {
  char text[32];
  sprintf(text, OR("%5d", "%4d"), score);
  draw(text, 1, 2);
}

CALLED int rolls(unsigned seed) {
  srand(seed);
  return rand() % 6;
}
CALLED int wrong_roll() { return rand() % OR(6, 7); }

CALLED Actor* spawns() {
#ifdef IS_ORIGINAL
  return static_cast<Actor*>(calloc(1, sizeof(Actor)));
#else
  void* block = malloc(sizeof(Actor));
  return static_cast<Actor*>(block != nullptr ? memset(block, 0, sizeof(Actor)) : nullptr);
#endif
}
CALLED void wrong_leak(Actor* actor) {
  OR(free(actor->next), );
  actor->next = nullptr;
}
CALLED Point* wrong_without_memory(int x) {
  auto* point = static_cast<Point*>(malloc(sizeof(Point)));
  if (OR(point != nullptr, true)) *point = {x, 0};
  return point;
}
CALLED int wrong_hang(int count) {
  for (int turn = 0; turn != (count & 7); turn += OR(1, 2)) play(turn);
  return 0;
}

static unsigned digest(unsigned x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 15) * 0x2C1B3C6D;
  return x;
}
// No search finds the input, so the rebuilt branch never runs.
CALLED int unsure_hidden_branch(unsigned x) { return OR(false, digest(x) == 0x5EED5EED) ? play(1) : 2; }
