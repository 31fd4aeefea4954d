#include <string>
#include <vector>

long by_vector(const std::vector<int> &values) {
  long sum = 0;
  for (int value : values) sum += value;
  return sum;
}

long by_vector_index(const std::vector<short> &values) {
  long sum = 0;
  for (int i = 0; i < static_cast<int>(values.size()); i++) sum += values.at(i);
  return sum;
}

double by_two_vectors(const std::vector<double> &a, const std::vector<double> &b) {
  if (a.size() != b.size()) return 0;
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); i++) sum += a[i] * b[i];
  return sum;
}

unsigned by_string(const std::string &text) {
  unsigned hash = 0;
  for (char letter : text) hash = hash * 31 + letter;
  return hash;
}
