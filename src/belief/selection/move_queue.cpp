#include "belief/selection/move_queue.hpp"

#include <algorithm>
#include <cmath>

#include "belief/common/archive.hpp"

namespace fabia::belief {
namespace {

// Fractions of a level's width.
constexpr double kMaxRemovalFraction = 0.25;
constexpr double kMinRemovalFraction = 0.02;
constexpr double kMinAdditionFraction = 0.08;
constexpr double kNewLevelFraction = 0.25;  // of the level below

/// Ranking units is cubic in the width. Only shrinkage reduces wider levels.
constexpr int kMaxRankedWidth = 2048;

int scale_width(int width, double fraction) {
  return std::max(1, static_cast<int>(std::lround(width * fraction)));
}

}  // namespace

void StructureMove::serialize(const Archive& archive, int max_depth) {
  archive("kind", kind, kStrengthenPrior, kAddUnits);
  const bool has_level = kind >= kRemoveLevels;
  archive("level", level, has_level ? 1 : 0, has_level ? max_depth : 0);
  archive("count", unit_count, 0, 1 << 25);
}

MoveQueue::MoveQueue(std::vector<int> max_widths, double initial_fraction, bool tunes_prior)
    : max_widths_(std::move(max_widths)), initial_fraction_(initial_fraction) {
  const int max_depth = static_cast<int>(max_widths_.size());
  if (tunes_prior) moves_ = {{StructureMove::kStrengthenPrior}, {StructureMove::kWeakenPrior}};
  for (int level = 2; level <= max_depth; ++level)
    moves_.push_back({StructureMove::kRemoveLevels, level});
  for (int level = max_depth; level >= 1; --level)
    moves_.push_back({StructureMove::kRemoveUnits, level});
  for (int level = 1; level <= max_depth; ++level)
    moves_.push_back({StructureMove::kAddUnits, level});
}

int MoveQueue::compute_unit_count(const std::vector<int>& widths) const {
  const auto [kind, level, count] = moves_.front();
  const int depth = static_cast<int>(widths.size());
  if (level == 0) return depth > 0 && !was_rejected_;
  const int max_width = max_widths_[level - 1];
  if (level > depth) {
    if (kind != StructureMove::kAddUnits || was_rejected_ || level > depth + 1) return 0;
    return std::min(max_width,
                    std::max(2, depth ? scale_width(widths.back(), kNewLevelFraction) : 0));
  }
  const int width = widths[level - 1];
  if (kind == StructureMove::kRemoveLevels) return was_rejected_ ? 0 : width;
  const double min_fraction =
      kind == StructureMove::kAddUnits ? kMinAdditionFraction : kMinRemovalFraction;
  if (was_rejected_ && count < scale_width(width, min_fraction)) return 0;
  if (kind == StructureMove::kAddUnits) {
    return std::min(
        {count ? count : scale_width(width, 2 * initial_fraction_), width, max_width - width});
  }
  if (width > kMaxRankedWidth) return 0;
  return std::min(count ? count : scale_width(width, initial_fraction_),
                  scale_width(width, kMaxRemovalFraction));
}

std::optional<StructureMove> MoveQueue::select_next_move(const std::vector<int>& widths) {
  for (; !moves_.empty(); moves_.pop_front(), was_rejected_ = false) {
    moves_.front().unit_count = compute_unit_count(widths);
    if (moves_.front().unit_count > 0) return moves_.front();
  }
  return std::nullopt;
}

void MoveQueue::record_outcome(bool is_accepted) {
  was_rejected_ |= !is_accepted;
  if (!is_accepted) moves_.front().unit_count /= 2;
  if (!was_rejected_) moves_.front().unit_count *= 2;
}

void MoveQueue::serialize(const Archive& archive) {
  const int max_depth = static_cast<int>(max_widths_.size());
  std::size_t move_count = moves_.size();
  archive("moves", move_count, 0, 3 * max_depth + 2);
  moves_.resize(move_count);
  for (std::size_t index = 0; index < move_count; ++index)
    moves_[index].serialize(archive.open_scope("move.", index), max_depth);
  archive("refused", was_rejected_, 0, 1);
  archive("share", initial_fraction_);
  require_between("share", initial_fraction_, 0, 1);
}

}  // namespace fabia::belief
