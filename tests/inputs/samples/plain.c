// Functions that need nothing but their instructions, so that a listing holds all of them.

__attribute__((noinline)) unsigned mix(unsigned h, unsigned x) { return (h ^ x) * 16777619u; }

unsigned hash(const unsigned char *p, int n) {
    unsigned h = 1;
    for (int i = 0; i < n; i++)
        h = mix(h, p[i]);
    return h;
}

float dot(const float *a, const float *b, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}
