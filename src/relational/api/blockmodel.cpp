// Nodes in blocks, from their edges and features.
#include "relational/api/model_state.hpp"
#include "relational/api/summary.hpp"
#include "relational/blockmodel/fit_blocks.hpp"
#include "relational/blockmodel/gaussian_block_likelihood.hpp"
#include "relational/blockmodel/poisson_block_likelihood.hpp"
#include "relational/common/linear_algebra.hpp"
#include "relational/data/features.hpp"

namespace fabia {

using namespace relational;

PairModel blockmodel(const Graph& graph, const FitOptions& options) {
  constexpr int kDefaultHiddenWidth = 16;
  const FitContext context(options, select_sweep_device(options.device, graph.edges.size()));
  const Interactions links = Interactions::from_graph(graph, /*is_directed=*/false);
  const SparseMatrix features = read_side_features(graph.features, "features", graph.nodes);

  Backend& backend = context.get_backend();
  PoissonBlockLikelihood link_likelihood(backend, links);
  std::optional<GaussianBlockLikelihood> feature_likelihood;
  std::vector<BlockLikelihood*> likelihoods{&link_likelihood};
  if (graph.features) {
    feature_likelihood.emplace(GaussianBlockLikelihood::from_features(backend, features));
    likelihoods.push_back(&*feature_likelihood);
  }
  Mixture mixture(backend, graph.nodes, likelihoods);
  fit_blocks(context, mixture, SpectralSplitter(links.to_csr()), link_likelihood,
             context.get_hidden_widths({kDefaultHiddenWidth}));

  // The expected edge count of (i, j) is memberships[i] @ rates @ memberships[j].
  HostMatrix memberships = get_responsibilities_with_unseen(mixture);
  for (int node = 0; node < graph.nodes; ++node) {
    for (int k = 0; k < memberships.column_count; ++k)
      memberships(node, k) *= link_likelihood.get_degree_factors()[node];
  }
  const HostMatrix block_rates = memberships * link_likelihood.compute_posterior_rates();
  const Array responsibilities = select_occupied_blocks(mixture.download_responsibilities());
  return PairModel(
      {.kind = PairModel::Kind::kBlockmodel,
       .scorer = BilinearScorer{block_rates.to_array(), memberships.to_array()},
       .size = static_cast<int>(responsibilities.columns),
       .summary =
           concat("A blockmodel with ", describe_blocks(responsibilities, "nodes"),
                  "\n  data: ", describe_graph(links), "\n  features: ", features.column_count),
       .responsibilities = responsibilities});
}

}  // namespace fabia
