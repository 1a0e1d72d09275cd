#pragma once

namespace fabia {

/// The adjacent one-hot columns of a categorical variable. In each row exactly one of them is 1,
/// or their probabilities sum to 1, or all are missing.
struct Group {
  bool operator==(const Group&) const = default;

  int first;
  int count;
};

}  // namespace fabia
