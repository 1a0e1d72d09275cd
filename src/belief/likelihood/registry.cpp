#include "belief/likelihood/registry.hpp"

#include <algorithm>
#include <array>

#include "belief/common/option_names.hpp"

namespace fabia::belief {

extern const LikelihoodTraits kBernoulliTraits;
extern const LikelihoodTraits kMultinomialTraits;

namespace {

/// Indexed by `Likelihood`.
constexpr std::array kRegistry{&kBernoulliTraits, &kMultinomialTraits};

std::vector<std::string_view> get_names() {
  std::vector<std::string_view> names;
  for (const LikelihoodTraits* traits : kRegistry) names.push_back(traits->name);
  return names;
}

}  // namespace

const LikelihoodTraits& get_traits(Likelihood likelihood) {
  return *kRegistry.at(static_cast<int>(likelihood));
}

const LikelihoodTraits& get_default_traits(RowFormat row_format) {
  return **std::ranges::find(kRegistry, row_format, &LikelihoodTraits::row_format);
}

bool is_likelihood_name(std::string_view name) { return std::ranges::count(get_names(), name) > 0; }

ObservedLayer create_observed_layer(Likelihood likelihood, const std::vector<Group>& groups,
                                    int column_count) {
  return ObservedLayer(
      {{0, column_count, get_traits(likelihood).create_model(column_count, groups)}});
}

ObservedLayer create_observed_layer(const Parameters& parameters) {
  return create_observed_layer(parameters.likelihood, parameters.groups,
                               static_cast<int>(parameters.column_means.size()));
}

}  // namespace fabia::belief

fabia::Likelihood fabia::likelihood_named(std::string_view name) {
  return belief::parse_option<Likelihood>("likelihood", belief::get_names(), name);
}
