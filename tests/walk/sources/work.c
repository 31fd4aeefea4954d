/* Each macro makes the function do something else. */
long total;

void fill(int *out, long n) {
#if defined(SHORT)
  for (long i = 0; i < n - 1; i++) out[i] = i;
#elif defined(EVERY_OTHER)
  for (long i = 0; i < n; i += 2) out[i] = i;
#elif defined(BACKWARD)
  for (long i = n; i-- > 0;) out[i] = i;
#elif defined(GLOBAL)
  for (long i = 0; i < n; i++) out[i] = total = i;
#elif defined(THROUGH_THE_STACK)
  volatile int copy;
  for (long i = 0; i < n; i++) copy = i, out[i] = copy;
#elif !defined(EMPTY)
  for (long i = 0; i < n; i++) out[i] = i;
#endif
}
