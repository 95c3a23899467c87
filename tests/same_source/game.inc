// Functions in the style of game code. Compiled for 32-bit Windows they are the originals, and
// compiled natively they are the ports, so any divergence is a false alarm.

#include <stdint.h>

#ifdef _WIN32
#define ROUTINE extern "C" __declspec(dllexport) __declspec(noinline)
template <class T>
using ptr = T*;
#else
#define ROUTINE inline
#endif

struct Point { int16_t x, y; };
struct Rect { int32_t left, top, right, bottom; };
struct Vector { float x, y, z; };
struct Colour { uint8_t red, green, blue; };
struct Item { uint8_t kind; int32_t price; uint16_t count; };
struct Hit { bool landed; int32_t damage; uint8_t limb; };
struct Node { int32_t key; ptr<Node> next; };
struct Tree { int16_t key; ptr<Tree> left, right; };
struct Ring { uint8_t head, tail; uint16_t slots[8]; };
struct Unit { char name[6]; int16_t health, armour; uint32_t flags; int8_t morale; double speed; };
struct Bag { Item items[4]; uint8_t used; };
enum class Stance : uint8_t { idle, walk, run, jump, fall, dead };

ROUTINE int32_t clamp(int32_t value, int32_t low, int32_t high) {
  return value < low ? low : value > high ? high : value;
}

ROUTINE int32_t floor_tile(int32_t pixel) { return pixel >= 0 ? pixel / 24 : (pixel + 1) / 24 - 1; }

ROUTINE uint32_t next_seed(uint32_t* seed) {
  if (seed == nullptr) return 0;
  *seed = *seed * 1103515245 + 12345;
  return *seed >> 16 & 0x7FFF;
}

ROUTINE int32_t terrain_cost(int32_t terrain, int16_t load) {
  switch (terrain) {
    case 0: return 1;
    case 1: return 2 + load / 16;
    case 2: return 3 * load;
    case 3: return load >> 2;
    case 5: return load % 7;
    case 6: return -load;
    case 7: return load ^ 0x55;
    default: return 255;
  }
}

ROUTINE int32_t key_action(uint32_t key) {
  switch (key) {
    case 13: return 1;
    case 27: return 2;
    case 0x70: return 3;
    case 0x1000: return 4;
    case 0xDEADBEEF: return 5;
    default: return 0;
  }
}

ROUTINE Stance next_stance(Stance stance, bool grounded, int8_t stick) {
  if (stance == Stance::dead) return stance;
  if (!grounded) return stance == Stance::jump ? Stance::jump : Stance::fall;
  if (stick == 0) return Stance::idle;
  return stick > 100 || stick < -100 ? Stance::run : Stance::walk;
}

ROUTINE bool overlaps(const Rect& a, const Rect& b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

ROUTINE bool holds(Rect area, Point point) {
  return point.x >= area.left && point.x < area.right && point.y >= area.top && point.y < area.bottom;
}

ROUTINE Point midpoint(Point a, Point b) { return {int16_t((a.x + b.x) / 2), int16_t((a.y + b.y) / 2)}; }

ROUTINE Rect merge(const Rect& a, const Rect& b) {
  return {a.left < b.left ? a.left : b.left, a.top < b.top ? a.top : b.top,
          a.right > b.right ? a.right : b.right, a.bottom > b.bottom ? a.bottom : b.bottom};
}

ROUTINE Colour unpack_565(uint16_t pixel) {
  return {uint8_t(pixel >> 8 & 0xF8), uint8_t(pixel >> 3 & 0xFC), uint8_t(pixel << 3)};
}

ROUTINE uint16_t pack_565(Colour colour) {
  return uint16_t(colour.red >> 3 << 11 | colour.green >> 2 << 5 | colour.blue >> 3);
}

ROUTINE uint8_t blend(uint8_t under, uint8_t over, uint8_t alpha) {
  return uint8_t((under * (255 - alpha) + over * alpha + 127) / 255);
}

ROUTINE int8_t turn_toward(int8_t facing, int8_t goal) {
  const int8_t gap = int8_t(goal - facing);
  return gap > 4 ? int8_t(facing + 4) : gap < -4 ? int8_t(facing - 4) : goal;
}

ROUTINE int16_t mix_samples(int16_t a, int16_t b) { return int16_t(clamp(a + b, -32768, 32767)); }

ROUTINE Hit strike(int16_t power, uint8_t roll) {
  Hit hit;
  hit.landed = roll > 40;
  hit.damage = hit.landed ? power * roll / 64 : 0;
  hit.limb = roll % 5;
  return hit;
}

ROUTINE void make_item(Item& out, uint8_t kind) {
  Item item;
  item.kind = kind;
  item.price = kind * 150;
  item.count = 1;
  out = item;
}

ROUTINE void swap_items(Item& a, Item& b) {
  const Item held = a;
  a = b;
  b = held;
}

ROUTINE bool add_to_bag(Bag& bag, Item item) {
  for (uint32_t index = 0; index < bag.used && index < 4; ++index) {
    if (bag.items[index].kind != item.kind) continue;
    bag.items[index].count = uint16_t(bag.items[index].count + item.count);
    return true;
  }
  if (bag.used >= 4) return false;
  bag.items[bag.used++] = item;
  return true;
}

ROUTINE void wound(Unit& unit, int16_t damage) {
  if ((unit.flags & 0x100) != 0 || damage <= unit.armour) return;
  unit.health = int16_t(unit.health - (damage - unit.armour));
  unit.morale = int8_t(unit.morale / 2);
  if (unit.health <= 0) unit.flags |= 0x80000000;
}

ROUTINE void reset_unit(Unit& unit) { unit = Unit{}; }

ROUTINE bool ring_push(Ring& ring, uint16_t event) {
  const uint8_t next = (ring.head + 1) & 7;
  if (next == (ring.tail & 7)) return false;
  ring.slots[ring.head & 7] = event;
  ring.head = next;
  return true;
}

ROUTINE uint32_t list_length(ptr<Node> node) {
  uint32_t length = 0;
  for (; node; node = node->next) ++length;
  return length;
}

ROUTINE ptr<Node> list_find(ptr<Node> node, int32_t key) {
  while (node && node->key != key) node = node->next;
  return node;
}

ROUTINE ptr<Node> list_reverse(ptr<Node> node) {
  ptr<Node> reversed = nullptr;
  while (node) {
    const ptr<Node> next = node->next;
    node->next = reversed;
    reversed = node;
    node = next;
  }
  return reversed;
}

ROUTINE void list_insert(Node& head, Node& node) {
  ptr<Node> before = ptr<Node>(&head);
  while (before->next && before->next->key < node.key) before = before->next;
  node.next = before->next;
  before->next = ptr<Node>(&node);
}

ROUTINE int32_t tree_sum(ptr<Tree> tree) {
  return tree ? tree->key + tree_sum(tree->left) + tree_sum(tree->right) : 0;
}

ROUTINE uint32_t hash_name(const char* name) {
  uint32_t hash = 5381;
  for (; *name != 0; ++name) hash = hash * 33 ^ uint8_t(*name);
  return hash;
}

ROUTINE int32_t compare_names(const char* a, const char* b) {
  for (; *a != 0 && (*a | 32) == (*b | 32) && *b != 0; ++a) ++b;
  return (*a | 32) - (*b | 32);
}

ROUTINE void shout(char* line) {
  for (; *line != 0; ++line) {
    if (*line >= 'a' && *line <= 'z') *line = char(*line - 32);
  }
}

ROUTINE const char* extension(const char* path) {
  const char* dot = nullptr;
  for (; *path != 0; ++path) {
    if (*path == '.') dot = path;
    if (*path == '\\') dot = nullptr;
  }
  return dot;
}

ROUTINE int32_t parse_number(const char* digits) {
  const bool negative = *digits == '-';
  uint32_t value = 0;
  for (digits += negative; *digits >= '0' && *digits <= '9'; ++digits) value = value * 10 + uint32_t(*digits - '0');
  return int32_t(negative ? 0 - value : value);
}

ROUTINE void rename_unit(Unit& unit, const char* name) {
  uint32_t length = 0;
  for (; length < 5 && name[length] != 0; ++length) unit.name[length] = name[length];
  unit.name[length] = 0;
}

ROUTINE uint16_t checksum(const uint8_t* data, uint32_t size) {
  uint16_t sum = 0xFFFF;
  for (uint32_t index = 0; index < size; ++index) sum = uint16_t((sum << 1 | sum >> 15) ^ data[index]);
  return sum;
}

ROUTINE void sort_depths(int16_t* data, uint32_t size) {
  for (uint32_t index = 1; index < size; ++index) {
    const int16_t depth = data[index];
    uint32_t at = index;
    for (; at > 0 && data[at - 1] > depth; --at) data[at] = data[at - 1];
    data[at] = depth;
  }
}

ROUTINE uint32_t stock_value(const Item* data, uint32_t size) {
  uint32_t total = 0;
  for (uint32_t index = 0; index < size; ++index) total += uint32_t(data[index].price) * data[index].count;
  return total;
}

ROUTINE int32_t fixed_multiply(int32_t a, int32_t b) { return int32_t(int64_t(a) * b >> 16); }

ROUTINE uint64_t ticks_to_ms(uint64_t ticks, uint32_t rate) { return rate == 0 ? 0 : ticks * 1000 / rate; }

ROUTINE uint64_t scramble(uint64_t state, uint8_t turns) {
  state ^= state >> 29;
  state *= 0xBF58476D1CE4E5B9;
  return state << (turns & 63) | state >> (-turns & 63);
}

ROUTINE bool is_later(int64_t a, int64_t b) { return a > b; }

ROUTINE uint32_t integer_root(uint32_t square) {
  uint32_t root = 0;
  for (uint32_t bit = 1 << 15; bit != 0; bit >>= 1) {
    if ((root | bit) * (root | bit) <= square) root |= bit;
  }
  return root;
}

ROUTINE float lerp(float from, float to, float share) { return from + (to - from) * share; }

ROUTINE float dot(const Vector& a, const Vector& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

ROUTINE Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

ROUTINE void fall(Unit& unit, float seconds) {
  unit.speed += 9.81 * seconds;
  if (unit.speed > 55.0) unit.speed = 55.0;
}

ROUTINE int32_t to_pixel(double position) {
  return position > -1e6 && position < 1e6 ? int32_t(position * 32 + 0.25) : -1;
}

ROUTINE double health_share(int32_t health, uint32_t most) { return most == 0 ? 0 : double(health) / most; }

ROUTINE uint32_t count_if(const Rect& area, bool (*accepts)(int32_t)) {
  return uint32_t(accepts(area.left)) + (accepts(area.top) && accepts(area.right) ? 2 : 0);
}

ROUTINE float visit_nodes(ptr<Node> node, float (*weigh)(Node&, int16_t)) {
  float heaviest = 0;
  for (int16_t depth = -1; node; node = node->next) {
    const float weight = weigh(*node, depth++);
    if (weight > heaviest) heaviest = weight;
  }
  return heaviest;
}
