"""``dsep convert``, and the formats that are only written."""

import io
import itertools
import re
import subprocess
import sys

import pytest

import dsep
from dsep.formats import parse, to_text
from sample_graphs import HOSTILE_NAMES

STUDY = "dag { u [latent] x [exposure] u -> {x y} x -> y }"


def test_file_to_file(cli, tmp_path):
    run = cli("convert", STUDY, tmp_path / "study.gml")
    assert (run.status, run.out.split("study.gml")[1]) == (0, " (gml): 3 nodes, 3 edges.\n")
    assert parse(cli("convert", tmp_path / "study.gml").out) == parse(STUDY)


def test_pipe_to_pipe(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n0,1\n0,0\n")))
    assert (
        cli("convert", "-", "-", "--format", "matrix-transposed", "--to", "tsv").out
        == "source\ttarget\nb\ta\n"
    )


def test_a_refusal_names_the_loss_and_keeps_the_file(cli, tmp_path):
    (tmp_path / "a.csv").write_text("old")
    run = cli("convert", STUDY, tmp_path / "a.csv")
    assert (run.status, (tmp_path / "a.csv").read_text()) == (2, "old")
    assert "csv cannot hold latent nodes (u)" in run.err
    report = cli("convert", STUDY, tmp_path / "a.csv", "--unmark", "latent", "--json").json
    assert report == {
        "format": "csv",
        "nodes": 3,
        "edges": 3,
        "left_out": ["exposure"],
        "file": str(tmp_path / "a.csv"),
    }


def test_a_model_gives_its_graph_and_says_so(cli):
    run = cli("convert", "U ~ bernoulli(1/2)\nA = U\nB = A", "--to", "dot")
    assert parse(run.out, "dot") == parse("A -> B")
    assert "equations" in run.err


def test_the_source_is_never_overwritten(cli, tmp_path):
    (tmp_path / "a.dot").write_text("digraph { a [color=red] }")
    assert cli("convert", tmp_path / "a.dot", tmp_path / "." / "a.dot").status == 2
    assert "red" in (tmp_path / "a.dot").read_text()


def test_a_terminal_gets_no_control_codes(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "a\\x1b[2J" in cli("convert", '"a\x1b[2J" -> b', "--to", "dot").out


def test_mermaid():
    text = to_text(parse('end [latent] end -> "<b>x</b>" <-> y'), "mermaid")
    assert text.splitlines()[:6] == [
        "flowchart LR",
        '  n0(["end"])',
        '  n1(["#60;b#62;x#60;#47;b#62;"])',
        '  n2(["y"])',
        "  n0 --> n1",
        "  n1 <-.-> n2",
    ]
    assert "class n0 latent" in text
    lines = to_text(dsep.Graph(nodes=HOSTILE_NAMES), "mermaid").splitlines()[1:]
    assert all(re.fullmatch(r'  n\d+\(\["(?:#\d+;|[^!-/:-@\[-`{-~])+"\]\)', line) for line in lines)


def test_tikz_places_causes_above_effects_or_where_the_file_has_them():
    def points(arrows):
        text = to_text(parse(arrows), "tikz")
        return {name: (float(x), float(y)) for x, y, name in re.findall(r"at \((.*), (.*)\) \{(.*)\}", text)}

    rows = points("c <- b <- a; a -> c -> d -> e -> d")
    assert sorted(rows, key=lambda name: -rows[name][1]) == list("abcde")
    (ax, ay), (bx, by) = points('a [pos="100,100"] b [pos="300,200"] b -> a').values()
    assert bx - ax == pytest.approx(2 * (ay - by), abs=0.05)
    assert ay > by


def test_tikz_bends_an_edge_round_a_node():
    text = to_text(parse("a -> b -> c; a -> c"), "tikz")
    assert "(n0) to (n1)" in text
    assert "(n0) to[bend left=40] (n2)" in text


def test_tikz_compiles_and_names_stay_text(program, tmp_path):
    names = [r"\input{x}", "a_b^2", "50% & #1", "$x$", "~<|>", "}", "a--b", "é"]
    graph = dsep.Graph([*itertools.pairwise(names), ("}", "}")], bidirected=[names[:2]], latent="é")
    dsep.write(graph, tmp_path / "graph.tex")
    page = r"\documentclass{article}\usepackage{tikz}\begin{document}\input{graph}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    subprocess.run(
        [program("pdflatex"), "-halt-on-error", "page"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
    )
    shown = subprocess.run(
        [program("pdftotext"), "page.pdf", "-"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert all(name in shown for name in (r"\input{x}", "50% & #1", "a--b"))
