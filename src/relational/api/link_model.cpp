// A latent space model of links:
//
//     logit = b + c_i + c_j - sum_d w_d (u_id - u_jd)^2 / 2 + MLP
#include <cmath>

#include "relational/api/model_state.hpp"
#include "relational/api/summary.hpp"
#include "relational/common/fit_context.hpp"
#include "relational/data/features.hpp"
#include "relational/embedding/fit_embeddings.hpp"

namespace fabia {

using namespace relational;

PairModel link_model(const Graph& graph, const FitOptions& options) {
  using enum PairFeatureType;
  constexpr PairModel::Kind kKind = PairModel::Kind::kLinkModel;
  constexpr std::uint64_t kSamplerStream = 0, kNetworkStream = 1;
  constexpr int kInitialRank = 14, kDisassortativeRank = 2;
  // At a weight of 1, a diagonal posterior prunes every dimension of a sparse graph.
  constexpr double kLikelihoodWeight = 1.5;
  // The initial logit of two nodes at distance zero, minus the log of the graph's density.
  constexpr double kInterceptOffset = 2;

  const FitContext context(options, options.device);
  const Interactions links = Interactions::from_graph(graph, graph.directed);
  const auto edge_count = static_cast<double>(links.pairs.size());
  PairNetworkConfig config{
      .loss = get_kind_traits(kKind).network_loss,
      .pair_features = {{kDistance, kInitialRank - kDisassortativeRank},
                        {kNegatedProduct, kDisassortativeRank},
                        {kSum, 1},
                        {kIntercept, 1}},
      .hidden_widths = context.get_hidden_widths(),
      .side_features = {append_unseen_row(
          read_side_features(graph.features, "features", graph.nodes))},
      .is_directed = graph.directed,
      .initial_intercept = std::log(edge_count / links.count_node_pairs()) + kInterceptOffset};
  if (graph.directed)
    config.pair_features.insert(config.pair_features.end(),
                                {{kProduct, kPanelWidth - 1}, {kSum, 1}});

  const auto sampler =
      create_pair_sampler(context.get_backend(), links, context.derive_key(kSamplerStream));
  const auto report_progress = [&](const EmbeddingOptimizer& optimizer) {
    const double log_likelihood = optimizer.compute_log_likelihood(sampler->get_last_batch());
    context.report_progress(optimizer.get_step_count(), log_likelihood / edge_count, kInitialRank);
  };
  PairNetwork network = fit_embeddings(context.get_backend(), config,
                                       {.learning_rate = 0.2,
                                        .step_count = 800,
                                        .epochs_per_sample = 4,  // amortizes the sampling
                                        .evaluation_interval = 80,
                                        .learns_priors = true,
                                        .get_likelihood_weight = [] { return kLikelihoodWeight; },
                                        .evaluate = report_progress},
                                       *sampler, context.derive_key(kNetworkStream));

  const int rank = network.prune_dimensions();
  const std::string summary =
      concat("A link model of rank ", rank, "\n  data: ", describe_graph(links),
             "\n  hidden layers: (", join(config.hidden_widths, ", "),
             ")\n  features: ", config.side_features.front().column_count);
  return PairModel({.kind = kKind, .scorer = std::move(network), .size = rank, .summary = summary});
}

}  // namespace fabia
