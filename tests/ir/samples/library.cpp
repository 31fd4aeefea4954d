// Ordinary code on the standard library.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::size_t longest_word(const std::vector<std::string> &words) {
  std::size_t longest = 0;
  for (const auto &word : words) longest = std::max(longest, word.size());
  return longest;
}

std::vector<int> sorted_counts(const std::string &text) {
  std::map<char, int> counts;
  for (char letter : text) counts[letter]++;
  std::vector<int> result;
  for (auto &entry : counts) result.push_back(entry.second);
  std::sort(result.begin(), result.end());
  return result;
}
