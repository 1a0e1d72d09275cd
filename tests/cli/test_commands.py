"""The commands that fit and use models, from input file to output table."""

import io
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fabia
from fabia import _cli


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(capsys):
    def run_command(line, expected_code=0):
        """Return standard output, or standard error if the command is expected to fail."""
        try:
            exit_code = _cli.main(shlex.split(line))
        except SystemExit as error:
            exit_code = error.code
        stdout, stderr = capsys.readouterr()
        assert exit_code == expected_code, stderr
        return stderr if expected_code else stdout

    return run_command


def parse_csv(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.fixture
def survey(table, run_command):
    frame = pd.DataFrame(np.where(table[:200, :6], "Yes", "No"), columns=[*"abcde", "=1+1"])
    frame = frame.assign(
        stars=1 + table[:200, 6:8].sum(axis=1), mood=np.where(table[:200, 8], "+", "-")
    )
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    frame.index = pd.Index([f"@é{row}" for row in range(200)], name="id")
    frame.assign(remark=frame.index + "!").to_csv("survey.csv", sep=";", encoding="utf-8-sig")
    options = "--index id --drop remark"
    assert "hidden units" in run_command(
        f"train survey.csv {options} --categorical stars --hidden 3 --steps 200 -o m"
    )
    return frame, options


def test_score_and_transform_match_the_python_api(run_command, survey):
    frame, options = survey
    model = fabia.load("m")
    assert model.groups == (range(6, 9),)
    for command, method in ("score", model.log_likelihood), ("transform", model.transform):
        actual = parse_csv(run_command(f"{command} m survey.csv {options}"))
        assert actual.index[1] == "'@é1"
        np.testing.assert_allclose(actual, pd.DataFrame(method(frame)), rtol=1e-6)


def test_impute_changes_only_missing_cells(run_command, survey):
    frame, options = survey
    run_command(f"impute m survey.csv {options} --labels -o filled.csv")
    text = Path("filled.csv").read_text(encoding="utf-8")
    assert not re.search(r"(^|,)[=+@-]", text, re.MULTILINE)
    filled = fabia.read("filled.csv", index="id").drop(columns="remark")
    assert not filled.isna().any(axis=None)
    pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame, check_dtype=False)
    probabilities = parse_csv(run_command(f"impute m survey.csv {options}"))
    np.testing.assert_allclose(probabilities.filter(like="stars").sum(axis=1), 1, atol=1e-5)


def test_impute_preserves_dropped_columns_and_cell_text(run_command):
    lines = [
        "zip;id;share;day;code;mood;note",
        "01234;a;0,8968012322637599;20240131;01;-1;n/a",
        "100000000000000001;a;;20240131;01;-1;=1+1",
        ";b;0,5;NA;;1;1,50",
    ]
    Path("in.csv").write_text("\n".join(lines))
    options = "in.csv --index id --drop zip note --categorical day code mood"
    run_command(f"train {options} --hidden none -o m")
    assert run_command(f"impute m {options} --labels").splitlines() == [
        "id,zip,share,day,code,mood,note",
        "a,01234,0.8968012322637599,20240131,01,-1,n/a",
        "a,100000000000000001,1,20240131,01,-1,'=1+1",
        'b,,0.5,20240131,01,1,"1,50"',
    ]
    probabilities = pd.read_csv(
        io.StringIO(run_command(f"impute m {options}")), dtype=str, na_filter=False
    )
    assert probabilities.zip.tolist() == ["01234", "100000000000000001", ""]
    assert re.fullmatch(r"0\.8968012322637599 0\.\d{4,9} 0\.5", " ".join(probabilities.share))


def test_score_preserves_rating_precision(run_command):
    Path("r.csv").write_text("user\titem\trating\n1\t1\t1234567.89\n2\t1\t4\n")
    run_command(r"factorize r.csv --separator '\t' -o m")
    assert parse_csv(run_command("score m r.csv")).rating.tolist() == [1234567.89, 4]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_output_option_accepts_names_of_stdout(name, run_command, model):
    model.save("m")
    assert run_command(f"sample m -o {name}") == run_command("sample m")


def test_inference_commands_accept_a_survey_model(run_command, survey):
    frame, options = survey
    anomalies = parse_csv(run_command(f"score m survey.csv {options} --odd 3"))
    assert [label[1:] for label in anomalies.index] == list(
        fabia.load("m").odd_rows(frame, 3).index
    )
    assert re.fullmatch(r"(.+ = .+ \([\d.e-]+\);? ?){3}", anomalies.cells.iloc[0])
    run_command("sample m -n 7 -o new.csv")
    assert len(parse_csv(run_command("score m new.csv"))) == 7
    assert list(parse_csv(run_command("topics m --top 2")).columns) == ["usage", "words"]
    assert run_command("info m") == fabia.load("m").summary() + "\n"
    run_command(f"report m survey.csv {options} -o page.html")
    assert "200 held-out rows" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train survey.csv -o m", r"'id'.*--index id.*--drop"),
        ("train survey.csv --index id --drop remark -o m", r"'stars'\] is.*--categorical"),
        ("train survey.csv --index id --drop remark -o m", "--likelihood multinomial"),
        ("train survey.csv --drop absent -o m", "no column 'absent'"),
        ("train absent.csv -o m", "absent.csv: No such file"),
        ("train survey.csv -o absent/m", "absent/m: No such file"),
        ("train survey.csv -o survey.csv", "also an input"),
        ("train . -o out", "in an input directory"),
        ("score m survey.csv --vocabulary out -o out", "also an input"),
        ("train survey.csv --separator ab -o m", "separator must be"),
        ("train survey.csv -o .", "directory"),
        ("score survey.csv m -o out", "not a fabia model"),
        ("score m survey.csv --index id -o out", r"unknown: \['remark'\]"),
        ("transform m survey.csv --index id --drop remark --layer 3 -o out", "no layer 3"),
        ("sample m -n 1000000000000 -o out", "GB"),
        ("sample m -o out.xlsx", "does not write .xlsx"),
        ("train latin.csv -o m", "--encoding"),
        ("train friends.edges -o m", "looks like a graph.*fabia cluster"),
        ("cluster survey.csv -o m", "survey.csv"),
    ],
)
def test_invalid_input_is_reported_and_modifies_no_file(line, message, run_command, survey):
    Path("out").write_text("existing contents")
    Path("latin.csv").write_text("é,b\n0,1\n", encoding="latin-1")
    Path("friends.edges").write_text("1 2\n")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert re.search(f"^fabia: .*{message}", run_command(line, 1))
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_interrupt_saves_the_partial_model_separately(run_command, survey, monkeypatch, model):
    def train(*_, **__):
        raise fabia.Interrupted(model)

    monkeypatch.setattr(fabia, "train", train)
    assert "m.unfinished" in run_command("train survey.csv -o m", 130)
    assert (fabia.load("m").groups, fabia.load("m.unfinished").hidden) == ((range(6, 9),), (20, 9))


def test_numeric_output_round_trips_values_and_quoted_labels(run_command, model, table):
    labels = pd.Index(["a,b", 'say "x"', "two\nlines", "=sum"], name="who")
    pd.DataFrame(table[:4], labels).add_prefix("q").to_csv("rows.csv")
    model.save("m")
    run_command("transform m rows.csv --index who -o units.csv")
    actual = fabia.read("units.csv", index="who")
    assert list(actual.index) == list(labels)
    np.testing.assert_array_equal(actual.to_numpy("f4"), model.transform(table[:4]))


def test_train_on_a_text_directory_recovers_topics(run_command):
    Path("texts").mkdir()
    for index in range(40):
        words = ["goal match team league", "vote party senate law"][index % 2]
        Path(f"texts/{index:02}.txt").write_text(f"{words} " * 5)
    run_command("train texts --hidden 4 --steps 2500 -o m")
    top_words = {
        frozenset(words.split("; ")) for words in parse_csv(run_command("topics m --top 4")).words
    }
    assert top_words & {
        frozenset(["goal", "match", "team", "league"]),
        frozenset(["vote", "party", "senate", "law"]),
    }
    Path("texts/00.txt").write_text("goal of a zebra")
    scores = parse_csv(run_command("score m texts")).log_likelihood
    assert np.isfinite(scores).all()
    assert scores.index[0] == "00.txt"
    assert parse_csv(run_command("sample m -n 2 --length 9")).reset_index().sum(
        axis=1
    ).tolist() == [9, 9]


def test_counts_are_read_with_the_model_vocabulary_size(run_command):
    Path("a.ldac").write_text("2 0:1 4:2\n1 2:3\n")
    Path("b.ldac").write_text("1 1:5\n")
    run_command("train a.ldac --validation b.ldac --steps 10 -o m")
    assert len(parse_csv(run_command("score m b.ldac"))) == 1
    assert "9 words" in run_command("train a.ldac --vocabulary 9 --steps 10 -o m")


def test_graph_commands_cluster_nodes_and_predict_links(run_command):
    planted = fabia.datasets.planted_graph((20, 20))
    edges = pd.DataFrame(np.argwhere(planted.graph.toarray())).map("n{}".format)
    edges.to_csv("g.csv", header=["from", "to"], index=False)
    np.savetxt("matrix.csv", planted.graph.toarray(), "%d", ",")
    for line in "cluster g.csv -o m", "cluster matrix.csv":
        assert parse_csv(run_command(line)).block.value_counts().tolist() == [20, 20]
    assert parse_csv(run_command("score m g.csv")).prediction.mean() > planted.graph.mean()
    assert "2 blocks" in run_command("report m g.csv")
    assert "needs a model from `fabia train`" in run_command("topics m", 1)
    run_command("factorize g.csv -o links")
    assert isinstance(fabia.load("links"), fabia.LinkModel)


def test_score_matches_rating_ids_parsed_as_different_types(run_command):
    users, items, values = fabia.datasets.planted_ratings(30, 20).ratings
    frame = pd.DataFrame({"user": users, "item": items, "rating": values}).astype({"user": str})
    frame.replace({"user": {"0": "zero"}}).to_csv("all.csv", index=False)
    frame[frame.user.isin(["0", "1"])].to_csv("subset.csv", index=False)
    run_command("factorize all.csv -o m")
    actual = parse_csv(run_command("score m subset.csv"))
    assert actual.prediction[0].isna().all()
    np.testing.assert_allclose(
        actual.prediction[1], fabia.load("m").predict("1", actual.item[1]), 1e-6
    )
    assert len(parse_csv(run_command("cluster all.csv"))) == 30


@pytest.mark.parametrize(
    "command",
    [
        "demo",
        "train",
        "score",
        "transform",
        "impute",
        "sample",
        "topics",
        "factorize",
        "cluster",
        "report",
        "info",
    ],
)
def test_every_command_has_help(command, run_command):
    assert re.search(rf"^ +{command}\s+\w", run_command("--help"), re.MULTILINE)
    assert run_command(f"{command} --help").startswith(f"usage: fabia {command}")
