// The parts of `PairModel::summary` that several kinds of model have in common.
#pragma once

#include <string>
#include <string_view>

#include "core/validation.hpp"
#include "relational/blockmodel/responsibilities.hpp"
#include "relational/data/interactions.hpp"

namespace fabia::relational {

inline std::string describe_ratings(const Interactions& ratings) {
  return concat(ratings.pairs.size(), " ratings of ", ratings.column_count, " items by ",
                ratings.row_count, " users");
}

inline std::string describe_graph(const Interactions& graph) {
  return concat(graph.row_count, " nodes, ", graph.pairs.size(),
                graph.is_symmetric ? "" : " directed", " edges and ", graph.missing_pairs.size(),
                " missing pairs");
}

/// For example, "3 block(s), of 40, 30, 7 nodes".
inline std::string describe_blocks(const Array& responsibilities, std::string_view member_noun) {
  return concat(responsibilities.columns, " block(s), of ",
                join(count_block_members(responsibilities), ", "), " ", member_noun);
}

}  // namespace fabia::relational
