/* Ways to spell "1024 elements". */
struct buffer { int flags; unsigned length; int *data; };
struct node { struct node *next; long value; };
struct point { float x, y, z; };
extern int table[], table_length;

long by_count(const int *a, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  return sum;
}

long by_ends(const int *begin, const int *end) {
  long sum = 0;
  while (begin != end) sum += *begin++;
  return sum;
}

float by_ends_of_structures(const struct point *begin, const struct point *end) {
  float sum = 0;
  for (; begin < end; begin++) sum += begin->y;
  return sum;
}

void by_ends_with_output(int *out, const int *begin, const int *end) {
  while (begin != end) *out++ = *begin++ * 3;
}

void by_field(struct buffer *buffer) {
  for (unsigned i = 0; i < buffer->length; i++) buffer->data[i] *= 3;
}

long by_global(void) {
  long sum = 0;
  for (int i = 0; i < table_length; i++) sum += table[i];
  return sum;
}

unsigned by_terminator(const char *text) {
  unsigned hash = 0;
  while (*text) hash = hash * 31 + *text++;
  return hash;
}

long by_list(const struct node *node) {
  long sum = 0;
  for (; node; node = node->next) sum += node->value;
  return sum;
}

long by_bounds(const int *a, long low, long high) {
  long sum = 0;
  for (long i = low; i < high; i++) sum += a[i];
  return sum;
}

long by_mode(int mode, const int *a, long n) {
  long sum = 0;
  if (mode != 7) return -1;
  for (long i = 0; i < n; i++) sum += a[i];
  return sum;
}

long by_seventh_argument(long a, long b, long c, long d, long e, long f, const int *p, long n) {
  long sum = a ^ b ^ c ^ d ^ e ^ f;
  while (n--) sum += *p++;
  return sum;
}

long by_count_or_zero(const int *a, long n) {
  long i = 0;
  while (i < n && a[i] != 0) i++;
  return i;
}
