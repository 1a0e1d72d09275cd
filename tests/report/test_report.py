"""The HTML report: its values, its escaping, and the absence of scripts and external files."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia._report import report
from fabia._report.rendering import format_percent

NAMES = ["<script>", "=1+1", "$x^$", "_hidden", "喜欢喝茶", 'café "&amp;']


class ReportParser(HTMLParser):
    """Collects the text and images of a report. Asserts that it has no script or external URL."""

    def __init__(self, *arguments, **options):
        super().__init__()
        self.text_nodes, self.image_count = [], 0
        self.feed(report(*arguments, **options))
        self.text = " ".join(self.text_nodes)

    def handle_starttag(self, name, attributes):
        assert name not in ("script", "link", "a", "iframe", "object")
        if name == "img":
            assert dict(attributes)["src"].startswith("data:image/png;base64,")
            self.image_count += 1

    def handle_data(self, text):
        if self.lasttag == "style":
            assert not re.search(r"url\(|@import", text)
        elif text.strip():
            self.text_nodes.append(" ".join(text.split()))


@pytest.fixture(scope="module")
def survey():
    """One binary factor. The first three columns copy it and the rest invert it, with noise."""
    rng = np.random.default_rng(0)
    factor = rng.random((500, 1)) < 0.4
    return pd.DataFrame(factor ^ (np.arange(6) >= 3) ^ (rng.random((500, 6)) < 0.1), columns=NAMES)


@pytest.fixture(scope="module")
def survey_model(survey):
    return fabia.train(survey[:400], (1,), select=None, steps=500)


@pytest.fixture(scope="module")
def survey_page(survey_model, survey):
    return ReportParser(
        survey_model, survey[400:].rename(index="<i>{}".format), title="</title><script>"
    )


@pytest.fixture(scope="module")
def ratings():
    return fabia.datasets.planted_ratings(40, 30, rank=1, ratings=800).ratings


def test_score_is_compared_with_independent_columns(survey_model, survey, survey_page):
    loss, baseline_loss = (
        -net.log_likelihood(survey[400:]).mean()
        for net in (survey_model, survey_model.independent())
    )
    assert "1 hidden unit behind 6 columns" in survey_page.text
    assert "set rather than found" in survey_page.text
    assert (
        f"{1 - loss / baseline_loss:.0%} less surprise than independent columns" in survey_page.text
    )
    assert (
        f"This model {loss:.2f} nats Independent columns {baseline_loss:.2f} nats"
        in survey_page.text
    )


def test_unit_lists_increases_and_decreases_with_escaped_names(survey_page):
    text_nodes = survey_page.text_nodes
    increase_index, decrease_index = (
        text_nodes.index("Makes likelier"),
        text_nodes.index("Makes less likely"),
    )
    groups = {
        frozenset(text_nodes[start + 1 : start + 7 : 2])
        for start in (increase_index, decrease_index)
    }
    assert groups == {frozenset(NAMES[:3]), frozenset(NAMES[3:])}
    off, on = map(int, re.findall(r"\d+", text_nodes[increase_index + 2]))
    assert off < 20 < 80 < on
    assert text_nodes.count("</title><script>") == 2


def test_anomalous_rows_are_listed_by_label(survey_model, survey, survey_page):
    expected_labels = survey_model.odd_rows(survey[400:], n=5).index
    headings = [node for node in survey_page.text_nodes if node.startswith("Row ")]
    assert headings == [f"Row <i>{label}" for label in expected_labels]


def test_score_below_the_baseline_is_reported(survey_model, survey):
    shifted_data = survey[400:] ^ (np.arange(6) % 2 == 0)
    assert "more surprise than independent columns" in ReportParser(survey_model, shifted_data).text


def test_report_without_data_shows_only_a_validation_score(survey_model, survey):
    text = ReportParser(survey_model).text
    assert "No held-out rows were given" in text
    assert "urprise" not in text
    model = fabia.train(survey, (1,), steps=200, validation=0.2)
    assert (
        f"A surprise of {-model.history[-1].validation:.2f} nats a row" in ReportParser(model).text
    )


def test_model_without_hidden_units_matches_the_baseline(survey):
    text = ReportParser(fabia.train(survey, (), steps=100), survey[:1]).text
    assert "No hidden units" in text
    assert "No clear difference" in text


@pytest.mark.parametrize(
    ("width", "columns", "shape", "image_count"),
    [(64, None, None, 3), (64, range(64), None, 1), (49, None, None, 1), (30, None, (5, 6), 3)],
)
def test_image_sections_need_a_shape_or_unnamed_square_columns(width, columns, shape, image_count):
    data = fabia.datasets.planted_network(100, width).data
    model = fabia.train(data, (2,), select=None, steps=1, columns=columns)
    assert ReportParser(model, shape=shape).image_count == image_count


def test_topic_cards_are_limited_to_60():
    counts = fabia.datasets.planted_topics(100, words=64).data
    words = [f"<w{word}>" for word in range(64)]
    model = fabia.train(
        counts, (70,), likelihood="multinomial", select=None, steps=1, columns=words
    )
    page = ReportParser(model, counts[:3])
    assert "3 held-out documents" in page.text
    assert "first 60 of 70" in page.text
    assert set(max(model.topics(), key=lambda topic: topic.usage).words) <= set(page.text_nodes)


def test_graph_reports_show_block_statistics_and_absent_links():
    pairs = np.argwhere(fabia.datasets.planted_graph((30, 20), degree=12).graph.toarray())
    edges = [(f"<{source}>", f"<{target}>") for source, target in pairs]
    model = fabia.blockmodel(edges)
    block = dict(zip(model.nodes, model.labels, strict=True))
    internal_fraction = np.mean([block[source] == block[target] for source, target in edges])
    assert (
        f"{internal_fraction:.0%} of links stay inside a block" in ReportParser(model, edges).text
    )
    assert "The graph was not given" in ReportParser(model).text

    text_nodes = ReportParser(fabia.link_model(edges), edges).text_nodes
    row_start = text_nodes.index("Chance") + 1
    predicted = tuple(text_nodes[row_start : row_start + 2])
    assert set(predicted) <= set(model.nodes)
    assert predicted not in edges


@pytest.mark.parametrize("fit", [fabia.factorize, fabia.cluster_users])
def test_rating_score_excludes_unseen_ids(ratings, fit):
    model = fit(tuple(column[:700] for column in ratings))
    users, items, values = (column[700:] for column in ratings)
    error = np.sqrt(np.mean((model.predict(users, items) - values) ** 2))
    held_out = np.r_[users, 90, 90], np.r_[items, 0, 99], np.r_[values, 1, 1]
    for data in (
        held_out,
        pd.DataFrame(dict(zip(["user", "movie", "rating"], held_out, strict=True))),
        sparse.coo_array((held_out[2], held_out[:2])),
    ):
        text = ReportParser(model, data).text
        assert f"This model {error:.2f} Guessing the mean {values.std():.2f}" in text
        assert re.search("leaves out 2 ratings .* 1 new user and 1 new item", text)
    assert "No held-out ratings were given" in ReportParser(model).text
    with pytest.raises(ValueError, match="the ids are of type int"):
        report(model, (users.astype(str), items, values))


def test_invalid_arguments_raise_with_the_cause(model, table, ratings):
    with pytest.raises(TypeError, match="needs a trained model"):
        report(table)
    with pytest.raises(ValueError, match="30 pixels"):
        report(model, shape=(5, 5))
    with pytest.raises(ValueError, match="no rows"):
        report(model, table[:0])
    with pytest.raises(ValueError, match="shape is only for"):
        report(fabia.factorize(ratings), shape=(5, 6))


def test_format_percent_never_rounds_to_0_or_100():
    fractions = [0, 1e-5, 0.004, 0.5, 0.996, 0.99999, 1]
    assert list(map(format_percent, fractions)) == [
        "0%",
        "<0.1%",
        "0.4%",
        "50%",
        "99.6%",
        ">99.9%",
        "100%",
    ]


def test_ids_are_escaped_and_never_evaluated_as_templates(ratings):
    users, items, values = ratings
    users = [f"<script>{{{{ {user} + 1 }}}}" for user in users]
    items = [f"<a>{{% {item} %}}" for item in items]
    model = fabia.cluster_users((users, items, values))
    expected = {model.users[0], *model.recommend(model.users[0], 5)}
    assert expected <= set(ReportParser(model).text_nodes)
