#include <stddef.h>

void abort(void);
void *memcpy(void *, const void *, size_t);
int outside(int);

static unsigned mix(unsigned hash, unsigned value) { return (hash ^ value) * 16777619u >> 3; }

unsigned calls_inside(const unsigned *a, long n) {
  unsigned hash = 1;
  for (long i = 0; i < n; i++) hash = mix(hash, a[i]);
  return hash;
}

int calls_outside(long n) {
  int sum = 0;
  for (long i = 0; i < n; i++) sum += outside(i);
  return sum;
}

void copies(char *to, const char *from, long n) { memcpy(to, from, n); }

long checks(const long *a, long n) {
  long sum = 0;
  for (long i = 0; i < n; i++) {
    if (a[i] < 0) abort();
    sum += a[i];
  }
  return sum;
}

long recurses(long n) { return n < 2 ? n : recurses(n - 1) + recurses(n - 2); }

void spins(volatile int *a) {
  for (;;) *a = 1;
}

void switches(volatile long *out, long n) {
  for (long i = 0; i < n; i++) switch (i & 7) {
      case 0: out[0] = 5; break;
      case 1: out[1] = out[0] * out[2]; break;
      case 2: out[2] += 7; break;
      case 3: out[3] *= 9; break;
      case 4: out[4] ^= out[1]; break;
      case 5: out[5] -= out[2]; break;
      case 6: out[6] <<= 2; break;
    }
}

void counts_in_floats(volatile float *out) {
  for (float x = 0; x < 25; x += 0.25f) *out = x;
}

long filters(int *out, const int *a, long n) {
  long kept = 0;
  for (long i = 0; i < n; i++)
    if (a[i] > 0) out[kept++] = a[i];
  return kept;
}

double sparse(const int *rows, const int *columns, const double *values, const double *x, int n) {
  double sum = 0;
  for (int row = 0; row < n; row++)
    for (int at = rows[row]; at < rows[row + 1]; at++) sum += values[at] * x[columns[at]];
  return sum;
}

unsigned common_divisors(const unsigned *a, long n) {
  unsigned sum = 0;
  for (long i = 0; i < n; i++) {
    unsigned x = a[i], y = a[i + 1];
    while (y) {
      unsigned rest = x % y;
      x = y;
      y = rest;
    }
    sum += x;
  }
  return sum;
}

void carries(float *to, const float *from, long n) {
  for (long i = 0; i < n; i++) to[i] = from[i] * 0.5f;
}

void brightens(unsigned char *restrict out, const unsigned char *restrict in, long n) {
  for (long i = 0; i < n; i++) out[i] = in[i] + 17;
}

int length(void);

double asks_for_length(const double *values) {
  double sum = 0;
  for (int i = 0, n = length(); i < n; i++) sum += values[i];
  return sum;
}

long counts_to_null(char **words) {
  long count = 0;
  while (words[count])
    if (++count == 0x7fffffff) return -1;
  return count;
}

void clears_each(struct { long length; float *values; } **rows, long n) {
  for (long row = 0; row < n; row++)
    for (unsigned at = 0; at < (unsigned)rows[row]->length; at++) {
      float x = rows[row]->values[at];
      rows[row]->values[at] = x * x * x / (x + 1) / (x + 2) / (x + 3) / (x + 4) / (x + 5) / (x + 6);
    }
}

void zeroes(char *bytes, unsigned long n) {
  void __bzero(void *, unsigned long);
  __bzero(bytes, n);
}
