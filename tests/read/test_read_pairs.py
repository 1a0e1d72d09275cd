"""Reading ratings and edge lists."""

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fabia
from support.frame_cells import get_cells


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.data", "1\t10\t4.5\t881250949\n2\t20\t3\t881250950\n\n"),
        ("x.dat", "1::10::4.5::978300760\n2::20::3::978300761\n"),
        ("x.csv", "userId,movieId,rating,timestamp\n1,10,4.5,9\n2,20,3.0,9\n"),
        ("x.csv", "Score;Product;Customer ID\n4,5;10;1\n3;20;2\n"),
        ("ratings.txt", "# user item rating\n1 10 4.5\n# and so on\n2 20 3\n"),
    ],
)
def test_rating_dialects_parse_to_the_same_frame(read_content, name, text):
    expected = pd.DataFrame({"user": [1, 2], "item": [10, 20], "rating": [4.5, 3]})
    assert_frame_equal(read_content(text, name), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Nodes: 3\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n\n", [[0, 1], [1, 2]]),
        ("% sym\n1 2 5\n% a b\n2  3 1 \n", [[1, 2], [2, 3]]),
        ("weight,target,source\n1,2,3\n", [[3, 2]]),
        (",source,target\n0,1,2\n", [[1, 2]]),
        ("a,b\n-1,2\n", [[-1, 2]]),
        ("007 7\n7 8\n", [["007", "7"], ["7", "8"]]),
        ("1 2\n" * 200 + "+1 1.0\n", [["1", "2"]] * 200 + [["+1", "1.0"]]),
        (f"1 {2**64}\n", [["1", str(2**64)]]),
        ("NA C#\n#tag NA\nnan null\n", [["NA", "C#"], ["#tag", "NA"], ["nan", "null"]]),
        ("ann lee,bob \nbob,cy\n", [["ann lee", "bob"], ["bob", "cy"]]),
    ],
)
def test_edge_ids_keep_their_text(read_content, text, expected):
    frame = read_content(text, "x.edges")
    assert (list(frame), get_cells(frame)) == (["source", "target"], expected)


def test_networkx_edge_list_round_trips(tmp_path):
    graph = nx.karate_club_graph()
    nx.write_edgelist(graph, tmp_path / "karate.txt")
    assert get_cells(fabia.read(tmp_path / "karate.txt")) == list(map(list, graph.edges))


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("ratings", "1,2,3\n1,3,good\n", "line 2: the rating 'good' is not a number"),
        ("ratings", "1,2,\n1,3,4\n", "line 1: the rating '' is not a number"),
        ("ratings", "1,2,3\n\n1,,4\n", "line 3: the item is missing"),
        ("ratings", "1::2::3\n1::3::4\n1::4", "line 3 has 2 cells"),
        ("ratings", "a,b,c,d\n1,2,3,4\n", "needs one each for user, item, rating"),
        ("edges", "1 2\n2 3\n3", "line 3 has 1 cell"),
        ("edges", "1 2\n#2 3\n", "line 2: '#2' may be an id or start a comment"),
        ("edges", "1 2 1\n2 3 0\n", "line 2: a weight of 0 may mean no edge"),
        ("edges", "person,friend\nann,bob\n", "`header`"),
        ("edges", "0,1,0,1,1\n" * 5, "5 unnamed columns"),
        (None, "1 2 3\n4 5 6\n", "could be 'ratings' or 'edges' or 'table'.*`format`"),
    ],
)
def test_invalid_ratings_and_edges_raise_with_the_cause(read_content, format, text, message):
    with pytest.raises(ValueError, match=message):
        read_content(text, "x.txt", format)
