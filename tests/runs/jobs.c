/* One job for each way in which a run can go. The first argument names it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))
#ifndef ROUNDS
#define ROUNDS 100000
#endif
#ifndef PAGES
#define PAGES 1
#endif
#ifndef SEED
#define SEED 3
#endif

/* Each multiplication waits for the one before it. */
APART unsigned long chain(unsigned long x, long rounds) {
  for (long i = 0; i < rounds; i++)
    x *= x | 1; /* the chain */
  return x;
}

/* Slower with -DSLOW, for the same result. */
APART unsigned long work(void) {
#ifdef SLOW
  chain(1, ROUNDS);
#endif
  return chain(3, ROUNDS) + SEED;
}

static unsigned next(void) {
  static unsigned long state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 33;
}

APART long count(const unsigned char *bits, long length) {
  long ones = 0;
  for (long i = 0; i < length; i++)
    if (bits[i])
      __asm__ volatile("nop" : "+r"(ones));
  return ones;
}

APART unsigned chase(const unsigned *links, long steps) {
  unsigned at = 0;
  while (steps--)
    at = links[at];
  return at;
}

APART void touch(volatile char *memory) {
  for (long page = 0; page < PAGES; page++)
    memory[page * 4096] = 1;
}

APART void fall(int *nowhere) { *nowhere = 1; }

static void *in_thread(void *unused) { return (void *)work(); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
  if (argc < 2)
    return fprintf(stderr, "usage: jobs JOB\n"), 2;
  if (IS("work"))
    printf("%lu\n", work());
  if (IS("pages"))
    touch(malloc(PAGES * 4096)), printf("%lu\n", work());
  if (IS("branch")) {
    static unsigned char bits[200000];
    for (long i = 0; i < 200000; i++)
      bits[i] = i < atol(argv[2]) ? next() & 1 : bits[i - atol(argv[2])];
    count(bits, 200000);
  }
  if (IS("chase")) {
    long lines = atol(argv[2]) * 16;
    unsigned *links = malloc(lines * 64);
    for (long i = 0; i < lines; i++)
      links[i * 16] = i * 16;
    for (long i = lines - 1; i > 0; i--) {
      unsigned *other = &links[next() % i * 16], kept = *other;
      *other = links[i * 16], links[i * 16] = kept;
    }
    chase(links, 200000);
  }
  if (IS("long")) {
    static unsigned char bits[1 << 21];
    for (long i = 0; i < 4000000; i++)
      if (bits[next() % sizeof bits]++ % 3 == 0)
        chain(3, 2);
  }
  if (IS("random")) {
    unsigned short rounds;
    getrandom(&rounds, sizeof rounds, 0);
    chain(3, rounds + time(0) % 1000);
  }
  if (IS("input"))
    for (int byte; (byte = getchar()) != EOF;)
      chain(3, 1000);
  if (IS("variable"))
    chain(3, getenv("ROUNDS") ? atol(getenv("ROUNDS")) : 1);
  if (IS("timed")) {
    double start = now();
    long calls = 0;
    while (now() - start < 0.01)
      work(), calls++;
    printf("%ld calls, %f s each\n", calls, (now() - start) / calls);
  }
  if (IS("pid"))
    printf("process %d gives %lu\n", getpid(), work());
  if (IS("append")) {
    FILE *file = fopen("log", "a");
    fprintf(file, "%lu\n", work());
    fclose(file);
    return remove("victim");
  }
  if (IS("threads")) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
      pthread_create(&threads[i], 0, in_thread, 0);
    for (int i = 0; i < 3; i++)
      pthread_join(threads[i], 0);
  }
  if (IS("fork")) {
    fork();
    work();
    wait(0);
  }
  if (IS("daemon")) {
    int ends[2];
    char ready;
    pipe(ends);
    if (fork())
      return close(ends[1]), read(ends[0], &ready, 1);
    setsid();
    FILE *file = fopen("pid", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    close(ends[1]);
    pause();
  }
  if (IS("system"))
    return system("true");
  if (IS("exec"))
    execl("/bin/true", "true", (char *)0);
  if (IS("crash"))
    fall(0);
  if (IS("spin"))
    chain(3, 1L << 62);
  if (IS("wait"))
    pause();
#ifdef __x86_64__
  if (IS("avx512"))
    __asm__ volatile("vpaddd %zmm0, %zmm0, %zmm0");
#endif
  return 0;
}
