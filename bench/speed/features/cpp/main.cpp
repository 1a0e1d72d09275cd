// Prints the median seconds of one feature through the C++ API, for feature_timings.py.
#include <algorithm>
#include <chrono>
#include <fabia/fabia.hpp>
#include <fstream>
#include <iostream>
#include <numeric>

using namespace fabia;
using Arguments = std::vector<std::string>;  // the feature, its input path, its options
using Job = std::function<void()>;

namespace {

/// A file with the row and column counts as int64, then the values in row-major order.
template <class Value>
struct RawMatrix {
  explicit RawMatrix(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    file.read(reinterpret_cast<char*>(&row_count), 8)
        .read(reinterpret_cast<char*>(&column_count), 8);
    values.resize(row_count * column_count);
    file.read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  }
  Value operator()(std::int64_t row, int column) const {
    return values[row * column_count + column];
  }

  std::int64_t row_count = 0;
  std::int64_t column_count = 0;
  std::vector<Value> values;
};

/// Packing is timed, as it is in Python.
BitTable pack_bits(const RawMatrix<std::uint8_t>& matrix) {
  BitTable table(matrix.row_count, matrix.column_count);
  table.set_rows(0, matrix.values);
  return table;
}

Data make_corpus(const RawMatrix<std::int32_t>& matrix, int word_count) {
  SparseTable table{word_count};
  for (std::int64_t entry = 0; entry < matrix.row_count; ++entry) {
    table.offsets.resize(matrix(entry, 0) + 2, entry);
    table.offsets.back() = entry + 1;
    table.indices.push_back(matrix(entry, 1));
    table.values.push_back(matrix(entry, 2));
  }
  return table;
}

std::vector<std::int64_t> parse_integers(const Arguments& arguments, int first_index) {
  std::vector<std::int64_t> integers;
  for (std::size_t i = first_index; i < arguments.size(); ++i)
    integers.push_back(std::stoll(arguments[i]));
  return integers;
}

Job make_count_job(const Arguments& arguments) {
  const RawMatrix<std::int32_t> matrix(arguments[1]);
  if (arguments[0] == "perplexity") {
    const Model model = Model::load(arguments[2]);
    const TokenSplit split = split_tokens(make_corpus(matrix, model.columns()));
    return [=, observed = Data(split.observed), held_out = Data(split.held_out)] {
      model.perplexity(observed, held_out);
    };
  }
  return [=, data = make_corpus(matrix, std::stoi(arguments[2]))] {
    train(data, {.hidden = parse_integers(arguments, 4),
                 .likelihood = Likelihood::kMultinomial,
                 .select = Selection::kNone,
                 .steps = std::stoi(arguments[3]),
                 .batch_size = 200});
  };
}

Job make_graph_job(const Arguments& arguments) {
  const RawMatrix<std::int32_t> matrix(arguments[1]);
  Graph graph{.nodes = std::ranges::max(matrix.values) + 1};
  for (int edge = 0; edge < matrix.row_count; ++edge)
    graph.edges.push_back({matrix(edge, 0), matrix(edge, 1)});
  return [=] { (arguments[0] == "blockmodel" ? blockmodel : link_model)(graph, {}); };
}

Job make_rating_job(const Arguments& arguments) {
  const RawMatrix<double> matrix(arguments[1]);
  Ratings ratings;
  for (int row = 0; row < matrix.row_count; ++row) {
    const Pair pair{static_cast<int>(matrix(row, 0)), static_cast<int>(matrix(row, 1))};
    ratings.users = std::max(ratings.users, pair.left + 1);
    ratings.items = std::max(ratings.items, pair.right + 1);
    ratings.pairs.push_back(pair);
    ratings.values.push_back(matrix(row, 2));
  }
  if (arguments[0] == "predict")
    return [=, model = PairModel::load(arguments[2])] { model.predict(ratings.pairs); };
  if (arguments[0] == "cluster_users") return [=] { cluster_users(ratings); };
  if (arguments[0] == "factorize") return [=] { factorize(ratings); };
  return [=] { factorize(ratings, {.hidden = {{21}}}); };
}

Job make_table_job(const Arguments& arguments) {
  const std::string& feature = arguments[0];
  const RawMatrix<std::uint8_t> matrix(arguments[1]);
  if (feature == "select")
    return [=] { train(pack_bits(matrix), {.hidden = parse_integers(arguments, 2)}); };
  if (feature == "train") {
    return [=] {
      train(pack_bits(matrix), {.hidden = parse_integers(arguments, 4),
                                .estimator = estimator_named(arguments[2]),
                                .select = Selection::kNone,
                                .steps = std::stoi(arguments[3])});
    };
  }
  const Model model = Model::load(arguments[2]);
  if (feature == "transform") return [=] { model.transform(pack_bits(matrix)); };
  if (feature == "elbo") return [=] { model.elbo(pack_bits(matrix)); };
  if (feature == "sample") return [=] { model.sample(matrix.row_count); };
  return [=] { model.log_likelihood(pack_bits(matrix)); };
}

Job make_job(const Arguments& arguments) {
  const std::string& feature = arguments[0];
  if (feature == "load") return [=] { Model::load(arguments[1]); };
  if (feature == "save")
    return [=, model = Model::load(arguments[2])] { model.save(arguments[1]); };
  if (feature == "impute") {
    return [matrix = RawMatrix<float>(arguments[1]), model = Model::load(arguments[2])] {
      model.impute(Data::dense(matrix.values, matrix.column_count));
    };
  }
  if (feature == "train_counts" || feature == "perplexity") return make_count_job(arguments);
  if (feature == "blockmodel" || feature == "link_model") return make_graph_job(arguments);
  const bool uses_ratings =
      feature.starts_with("factorize") || feature == "cluster_users" || feature == "predict";
  return uses_ratings ? make_rating_job(arguments) : make_table_job(arguments);
}

}  // namespace

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  const Job job = make_job({argv + 1, argv + argc});
  std::vector<double> times;
  for (double total = 0; total < 0.25 || (times.size() < 3 && total < 1); total += times.back()) {
    const auto start = Clock::now();
    job();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2] << '\n';
}
