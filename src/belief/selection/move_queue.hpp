// The order and the size of the moves that a structure search tries.
#pragma once

#include <deque>
#include <optional>
#include <vector>

namespace fabia::belief {

class Archive;

struct StructureMove {
  /// Checkpoints store these values.
  enum Kind {
    kStrengthenPrior,
    kWeakenPrior,
    kRemoveLevels,  // `level` and all above it
    kRemoveUnits,   // the most redundant units of `level`
    kAddUnits,      // one above the top, this adds a level
  };

  bool operator==(const StructureMove&) const = default;
  bool is_removal() const { return kind == kRemoveLevels || kind == kRemoveUnits; }
  void serialize(const Archive& archive, int max_depth);

  Kind kind;
  int level = 0;
  int unit_count = 0;
};

/// One sweep through the kinds of move, in the order above. An accepted move is repeated, and
/// doubles until its first rejection. Each rejection halves it, until it is too small to measure.
class MoveQueue {
 public:
  /// Creates an empty queue.
  explicit MoveQueue(std::vector<int> max_widths) : max_widths_(std::move(max_widths)) {}
  /// Removals start at `initial_fraction` of a level's width, and additions at twice that.
  MoveQueue(std::vector<int> max_widths, double initial_fraction, bool tunes_prior);

  /// Returns the next move for a network with `widths`, or nothing at the end of the sweep.
  std::optional<StructureMove> select_next_move(const std::vector<int>& widths);
  /// Records the outcome of the last selected move.
  void record_outcome(bool is_accepted);
  bool empty() const { return moves_.empty(); }
  void serialize(const Archive& archive);

 private:
  /// The size of the front move. Returns 0 if it is exhausted or does not apply.
  int compute_unit_count(const std::vector<int>& widths) const;

  std::deque<StructureMove> moves_;  // `unit_count` is 0 until a move is first tried
  bool was_rejected_ = false;        // whether the front move has been rejected
  std::vector<int> max_widths_;
  double initial_fraction_ = 0;
};

}  // namespace fabia::belief
