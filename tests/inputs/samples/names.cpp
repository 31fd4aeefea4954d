// C++ whose demangled names hold commas, brackets and spaces.

namespace dsp {
template <class T, int Shift> __attribute__((noinline)) T step(T h, const T &x) { return h * h + (x >> Shift); }

long gain;

long fold(const long *p, long n) {
    long h = gain;
    for (long i = 0; i < n; i++)
        h = step<long, 3>(h, p[i]);
    return h;
}
} // namespace dsp
