#include "belief/common/option_names.hpp"

#include <array>

namespace fabia {
namespace {

// Indexed by enumerator.
constexpr std::array kEstimatorNames{"local", "nvil", "vimco"};
constexpr std::array kSelectionNames{"gfic", "none", "validation", "shrinkage"};

}  // namespace

Estimator estimator_named(std::string_view name) {
  return belief::parse_option<Estimator>("estimator", kEstimatorNames, name);
}

Selection selection_named(std::string_view name) {
  return belief::parse_option<Selection>("select", kSelectionNames, name);
}

std::string_view belief::get_name(Estimator estimator) {
  return kEstimatorNames.at(static_cast<int>(estimator));
}

std::string_view belief::get_name(Selection selection) {
  return kSelectionNames.at(static_cast<int>(selection));
}

}  // namespace fabia
