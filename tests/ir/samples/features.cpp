// Gives IR with as many kinds of instruction as one file can: it includes no header, so that it
// compiles for any target, Windows and its exception pads among them.
struct Guard { int *count; ~Guard() { --*count; } };
struct Shape { virtual double area() const = 0; virtual ~Shape(); };
struct Pair { long first; double second; char tag[12]; };
typedef float Quad __attribute__((vector_size(16)));
int risky(int);
Pair make(Pair);
extern "C" int report(const char *, ...);

template <typename T> T largest(const T *items, int n) {
  T best = items[0];
  for (int i = 1; i < n; i++) best = items[i] > best ? items[i] : best;
  return best;
}

int guarded(int *count, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    Guard guard{count};
    try { sum += risky(i); } catch (int code) { sum -= code; } catch (...) { report("\"%d\"; é\n", i); throw; }
  }
  return sum;
}

int classify(const unsigned char *text, int n) {
  int score = 0;
  for (int i = 0; i < n; i++)
    switch (text[i]) {
      case 'a': case 'e': score += 3; break;
      case '0': score *= 2; continue;
      case ';': return score;
      default: score ^= risky(score);
    }
  return largest(&score, 1);
}

long counted(long *shared, long n) {
  long seen = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
  while (!__atomic_compare_exchange_n(shared, &seen, seen + n, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
  __atomic_thread_fence(__ATOMIC_RELEASE);
  __atomic_store_n(shared + 1, n, __ATOMIC_RELEASE);
  return __atomic_fetch_add(shared + 2, 1, __ATOMIC_RELAXED);
}

Quad swirl(Quad a, Quad b) { return __builtin_shufflevector(a * b, b, 0, 5, 2, 7) + a[1]; }

int jumps(int x) {
  asm goto("" : : "r"(x) : : out);
  return 1;
out:
  return x;
}

int interpret(const unsigned char *code) {
  static void *const steps[] = {&&add, &&stop};
  int total = 0;
  goto *steps[*code & 1];
add:
  total += *++code;
  goto *steps[*code & 1];
stop:
  return total;
}

double measure(Shape **shapes, int n, Pair pair, const float *weights) {
  double total = make(pair).second + largest(weights, n);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 3; j++) total += shapes[i]->area() * weights[j] / pair.second;
  return total;
}
