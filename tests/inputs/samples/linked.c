// Functions whose path depends on relocations: constants, a jump table, globals and an import.

void *memset(void *, int, __SIZE_TYPE__);

static const int rounds[4] = {3, 50, 700, 11};
long history[2048];

long spin(long x, long which) {
    for (int i = 0; i < rounds[(which + 2) & 3]; i++)
        x = x * x + 1;
    return x;
}

long interpret(long x, long y, long n) {
    for (long i = 0; i < n; i++)
        switch (i & 7) {
        case 0: x = x * y; break;
        case 1: x = x + 77; break;
        case 2: x = x ^ y >> 3; break;
        case 3: x = x * x; break;
        case 4: x = x << (y & 7); break;
        case 5: x = y - x; break;
        case 6: x = x | 1024; break;
        default: x = x * 12345 + y; break;
        }
    return x;
}

void remember(long x, long n) {
    for (long i = 0; i < n; i++)
        history[i + 1] = history[i] * x;
}

char *wipe(char *p, long n) {
    memset(p, 0, n);
    return p + n;
}
