// A sigmoid layer whose units are sampled or given. A tile stays in the L1 cache from the product
// to the probabilities, the sample, the log-probability and the residual.
//
// Each of those is a separate loop. Fused, they form one long dependency chain that fills the
// processor's instruction scheduler.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/product.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

using Bernoulli = math::Bernoulli<Vec>;

/// The distributions of one tile's units.
struct TileDistributions {
  FABIA_METHOD Bernoulli operator()(int row, int part) const {
    return {logits[row * kParts + part], odds[row * kParts + part]};
  }

  Vec logits[Tile::kMaxRowCount * kParts];
  Vec odds[Tile::kMaxRowCount * kParts];
};

void compute_distributions(const Affine& affine, const Tile& tile, TileDistributions& units,
                           const MatrixView& logit_shifts = {}) {
  compute_logits(affine, tile, units.logits);
  if (logit_shifts) {
    const int repeat_count = affine.input.row_count / logit_shifts.row_count;
    for_each_broadcast_row(tile, repeat_count, [&](int row, int source_row) FABIA_LAMBDA {
      for (int part = 0; part < kParts; ++part)
        units.logits[row * kParts + part] +=
            get_vectors(logit_shifts, tile.panel, source_row)[part];
    });
  }
  for (int i = 0; i < tile.row_count * kParts; ++i)
    units.odds[i] = Bernoulli::compute_odds(units.logits[i]);
}

/// Sets a tile of `target` to `get_value(row, part)`, unless `target` is empty.
template <class GetValue>
FABIA_METHOD void fill_tile(const MatrixView& target, const Tile tile, GetValue get_value) {
  if (!target) return;
  Vec* const out = get_vectors(target, tile.panel, tile.first_row);
  for (int row = 0; row < tile.row_count; ++row) {
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part) out[row * kParts + part] = get_value(row, part);
  }
}

/// Stores the requested outputs for the unit values in `words`. `partial_sums` gets sign * log p.
void store_outputs(const TileDistributions& units, const std::uint16_t* words, const Tile tile,
                   int column_count, const Activations& out, const MatrixView& partial_sums,
                   float sign) {
  PanelRow valid;  // 1, or 0 in the padding
  for (int part = 0; part < kParts; ++part) {
    valid[part] =
        get_valid_mask(tile.panel * kParts + part, column_count) ? math::splat<Vec>(1) : Vec{};
  }
  fill_tile(out.logits, tile,
            [&](int row, int part) FABIA_LAMBDA { return units.logits[row * kParts + part]; });
  fill_tile(out.on, tile, [&](int row, int part) FABIA_LAMBDA { return units(row, part).on(); });
  fill_tile(out.off, tile, [&](int row, int part) FABIA_LAMBDA { return units(row, part).off(); });
  fill_tile(out.residual, tile, [&](int row, int part) FABIA_LAMBDA {
    return units(row, part).residual(to_mask(words[row], part)) * valid[part];
  });
  if (!partial_sums) return;
  // -log p = penalty + log(1 + odds). A row's 16 factors are at most 2 each, so they share one log.
  Vec penalties[Tile::kMaxRowCount / kLanes], products[Tile::kMaxRowCount / kLanes];
  reduce_rows(tile.row_count, 0, kAdd, penalties, [&](int row, int part) FABIA_LAMBDA {
    return units(row, part).penalty(to_mask(words[row], part));
  });
  reduce_rows(tile.row_count, 1, kMultiply, products, [&](int row, int part) FABIA_LAMBDA {
    return 1.0f + units(row, part).odds * valid[part];
  });
  for (int index = 0; index < ceil_div(tile.row_count, kLanes); ++index) {
    get_partial_sums(partial_sums, tile, index) =
        -sign * (penalties[index] + math::log(products[index], IntVec{}));
  }
}

void sample_units(const SampleLayer& op, const TileDistributions& units, const Tile tile) {
  const auto* const ids = reinterpret_cast<const UintVec*>(op.unit_ids + tile.panel * kPanelWidth);
  const random::Key* const keys = op.keys + tile.first_row;
  Vec uniforms[Tile::kMaxRowCount * kParts];
  for (int row = 0; row < tile.row_count; ++row) {
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part)
      uniforms[row * kParts + part] = random::uniform<Vec>(keys[row], op.level, ids[part]);
  }
  const unsigned valid_bits =
      (1u << math::min(kPanelWidth, op.units.column_count - tile.panel * kPanelWidth)) - 1;
  std::uint16_t* const words = &op.units.get_word(tile.panel, tile.first_row);
  for (int row = 0; row < tile.row_count; ++row) {
    unsigned word = 0;
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part)
      word |= to_word(units(row, part).sample(uniforms[row * kParts + part]), part);
    words[row] = word & valid_bits;
  }
  store_outputs(units, words, tile, op.units.column_count, op.activations, op.negative_log_prob,
                -1);
}

void sample_tile(const SampleLayer& op, const Tile& input_tile) {
  prefetch_partial_sums(op.negative_log_prob, input_tile);
  prefetch_for_write(&op.units.get_word(input_tile.panel, input_tile.first_row),
                     input_tile.row_count * sizeof *op.units.words);
  TileDistributions distinct;
  compute_distributions(op.affine, input_tile, distinct, op.logit_shifts);
  const int repeat_count = op.units.row_count / op.affine.input.row_count;
  if (repeat_count == 1) return sample_units(op, distinct, input_tile);

  const int end_row = (input_tile.first_row + input_tile.row_count) * repeat_count;
  for (int first_row = input_tile.first_row * repeat_count; first_row < end_row;
       first_row += Tile::kMaxRowCount) {
    const Tile tile{input_tile.panel, first_row,
                    math::min(Tile::kMaxRowCount, end_row - first_row)};
    TileDistributions repeated;
    for_each_broadcast_row(tile, repeat_count, [&](int row, int source_row) FABIA_LAMBDA {
      for (int part = 0; part < kParts; ++part) {
        const int source_index = (source_row - input_tile.first_row) * kParts + part;
        repeated.logits[row * kParts + part] = distinct.logits[source_index];
        repeated.odds[row * kParts + part] = distinct.odds[source_index];
      }
    });
    sample_units(op, repeated, tile);
  }
}

/// Makes the excluded units 0 with probability 1, so that they contribute to no sum.
void mask_excluded_units(const ScoreLayer& op, const Tile tile, TileDistributions& units,
                         std::uint16_t* words) {
  const int repeat_count = op.affine.input.row_count / op.units.row_count;
  for_each_broadcast_row(tile, repeat_count, [&](int row, int source_row) FABIA_LAMBDA {
    const unsigned excluded = op.get_excluded_mask(tile.panel, source_row);
    words[row] = op.units.get_word(tile.panel, source_row) & ~excluded;
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const int i = row * kParts + part;
      units.logits[i] = to_mask(excluded, part) ? Vec{} : units.logits[i];
      units.odds[i] = to_mask(excluded, part) ? Vec{} : units.odds[i];
    }
  });
}

void score_tile(const ScoreLayer& op, const Tile& tile) {
  const auto& [logits, on, off, residual] = op.activations;
  if (logits && !on && !off && !residual && !op.log_prob) {
    return compute_logits(op.affine, tile, get_vectors(logits, tile.panel, tile.first_row));
  }
  prefetch_partial_sums(op.log_prob, tile);
  TileDistributions units;
  compute_distributions(op.affine, tile, units);
  std::uint16_t local_words[Tile::kMaxRowCount] = {};
  const std::uint16_t* words = local_words;
  Activations outputs = op.activations;
  if (op.missing_mask.words || op.categorical_mask) {
    fill_tile(logits, tile,
              [&](int row, int part) FABIA_LAMBDA { return units.logits[row * kParts + part]; });
    outputs.logits = {};
    mask_excluded_units(op, tile, units, local_words);
  } else if (op.units.row_count == op.affine.input.row_count) {
    words = &op.units.get_word(tile.panel, tile.first_row);
  } else if (op.units.words) {
    const int repeat_count = op.affine.input.row_count / op.units.row_count;
    for_each_broadcast_row(tile, repeat_count, [&](int row, int source_row) FABIA_LAMBDA {
      local_words[row] = op.units.get_word(tile.panel, source_row);
    });
  }
  store_outputs(units, words, tile, op.affine.bias.column_count, outputs, op.log_prob, 1);
}

double estimate_layer_cycles(const Affine& affine, int output_row_count, int cycles_per_vector) {
  const int column_count = affine.bias.column_count;
  return estimate_product_cycles(affine.input.row_count, affine.input.column_count, column_count) +
         cycles_per_vector * count_vectors(output_row_count, column_count);
}

}  // namespace

void submit(StageRunner& runner, const SampleLayer& op) {
  const TileGrid grid(runner, op.affine.input.row_count, op.units.panel_count());
  runner.submit(op.get_access(), grid.tile_count(),
                estimate_layer_cycles(op.affine, op.units.row_count, 50),
                [=](int task) { sample_tile(op, grid.get_tile(task)); });
  submit(runner, IndexBits{op.units});
}

void submit(StageRunner& runner, const ScoreLayer& op) {
  const TileGrid grid(runner, op.affine.input.row_count, op.affine.bias.panel_count());
  runner.submit(op.get_access(), grid.tile_count(),
                estimate_layer_cycles(op.affine, grid.row_count, 20),
                [=](int task) { score_tile(op, grid.get_tile(task)); });
}

}  // namespace fabia::cpu::FABIA_ISA
