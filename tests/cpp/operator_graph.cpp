#include "backend/operator_graph.hpp"

#include "testing.hpp"

using namespace fabia;

namespace {

bool are_dependent(const MemoryAccess& earlier, const MemoryAccess& later) {
  OperatorGraph graph;
  graph.add_node(earlier);
  return graph.get_depth(graph.add_node(later)) == 1;
}

}  // namespace

TEST(operator_graph_orders_all_accesses_except_two_reads) {
  int a = 0, b = 0;
  CHECK(are_dependent({{}, {&a}}, {{&a}, {}}));
  CHECK(are_dependent({{&a}, {}}, {{}, {&a}}));
  CHECK(are_dependent({{}, {&a}}, {{}, {&a}}));
  CHECK(!are_dependent({{&a}, {}}, {{&a}, {}}));
  CHECK(!are_dependent({{}, {&a}}, {{}, {&b}}));
  CHECK(!are_dependent({{}, {MatrixView(), BitsView()}}, {{}, {MatrixView(), BitsView()}}));
}

TEST(operator_graph_makes_a_write_wait_for_every_reader) {
  int a = 0, b = 0;
  OperatorGraph graph;
  graph.add_node({{}, {&a}});
  graph.add_node({{&a}, {&b}});
  graph.add_node({{&a, &b}, {}});
  graph.add_node({{&a}, {}});
  const int writer = graph.add_node({{}, {&a}});
  CHECK(graph.get_dependencies(writer) == std::vector{0, 1, 2, 3});
  CHECK(graph.get_depth(3) == 1);
  CHECK(graph.get_depth(writer) == 3);
}

TEST(operator_graph_finds_exactly_the_overlapping_slices_of_a_matrix) {
  struct Slice {
    int first_row, end_row, first_panel, end_panel;
  };
  std::vector<float> memory(3 * kPanelWidth * kPanelWidth);
  const MatrixView matrix{memory.data(), 3, 3 * kPanelWidth, kPanelWidth};
  const auto make_view = [&](Slice slice) {
    return matrix.slice_rows(slice.first_row, slice.end_row - slice.first_row)
        .slice_columns(slice.first_panel * kPanelWidth,
                       (slice.end_panel - slice.first_panel) * kPanelWidth);
  };
  std::vector<Slice> slices;
  constexpr int kRanges[][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
  for (const auto& rows : kRanges) {
    for (const auto& panels : kRanges) slices.push_back({rows[0], rows[1], panels[0], panels[1]});
  }
  for (const Slice a : slices) {
    for (const Slice b : slices) {
      const bool expected = a.first_row < b.end_row && b.first_row < a.end_row &&
                            a.first_panel < b.end_panel && b.first_panel < a.end_panel;
      CHECK(are_dependent({{}, {make_view(a)}}, {{make_view(b)}, {}}) == expected);
    }
  }
}

TEST(region_set_covers_regions_beyond_its_capacity) {
  int values[20] = {};
  const RegionSet first_half = {values,     values + 1, values + 2, values + 3, values + 4,
                                values + 5, values + 6, values + 7, values + 8, values + 9};
  struct Views {
    RegionSet get_regions() const { return regions; }
    RegionSet regions;
  };
  const Views views{first_half};
  const MemoryAccess access{{}, {views, views, values + 19}};
  CHECK(are_dependent(access, {{values + 19}, {}}));
  CHECK(are_dependent(access, {{values + 9}, {}}));
}
