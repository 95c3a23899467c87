__declspec(dllimport) void draw(const char* text, int x, int y);
__declspec(dllimport) void get_cursor(Point* point);
__declspec(dllimport) int play(int sound);

void* calloc(unsigned, unsigned);
void free(void*);
void* malloc(unsigned);
void* memcpy(void*, const void*, unsigned);
void* memset(void*, int, unsigned);
int printf(const char*, ...);
int puts(const char*);
int sprintf(char*, const char*, ...);
int strcmp(const char*, const char*);
char* strcpy(char*, const char*);

#ifdef IS_ORIGINAL
static unsigned holdrand = 1;
__attribute__((noinline)) int rand() { return (holdrand = holdrand * 214013 + 2531011) >> 16 & 0x7FFF; }
__attribute__((noinline)) void srand(unsigned seed) { holdrand = seed; }
#else
int rand();
void srand(unsigned);
#endif
