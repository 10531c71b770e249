"""The model commands on continuous models."""

import pytest

SINGULAR = "E, F ~ normal(0, 1)\nX = Y + E\nY = X + F"
BISTABLE = "E ~ normal(0, 1)\nX = 2 * tanh(X) + E"


def test_solve(cli):
    assert "spectral radius 0.5477" in cli("solve", "example:supply-demand").out
    failed = cli("solve", SINGULAR, "--strict", "--json")
    assert failed.status == 1 and failed.json["witnesses"]["unique"]["loop"] == ["X", "Y"]
    assert cli("solve", "E ~ normal(0, 1)\nX = exp(X) + 1 + E ** 2").status == 3
    assert "3 solutions" in cli("solve", BISTABLE, "--noise", "E=0").out
    counts = cli("solve", "example:spirtes", "--discretize", "-1", "0", "1", "--json").json["noise_values"]
    assert (counts["one"], counts["none"], counts["several"]) == (67, 8, 6)


def test_dynamics(cli):
    assert cli("dynamics", "example:supply-demand", "--json").json["scheme"] == "simultaneous"
    diverging = cli("dynamics", "example:spirtes", "--strict", "--json")
    assert diverging.status == 1 and diverging.json["spectral_radius"] > 1


def test_prob(cli):
    found = cli("prob", "example:supply-demand", "income", "cost", "--given", "quantity=1", "--json").json
    assert found["exact"]["covariance"][0][1] == "120/743"
    assert found["partial_correlation"][0][1] == pytest.approx(0.1959, abs=1e-4)
    assert "W is not linear" in cli("prob", "example:spirtes", "W").err
    assert "must be a number" in cli("prob", "example:supply-demand", "cost", "--given", "price=high").err


@pytest.mark.filterwarnings("ignore:Left out")
def test_sample_reports_what_it_left_out(cli):
    drawn = cli("sample", BISTABLE, 200, "--seed", 0)
    rows = len(drawn.out.splitlines()) - 1
    assert 0 < rows < 200 and f"{200 - rows} with several" in drawn.err


def test_sample_then_test(cli, tmp_path):
    cli("sample", "example:spirtes", 2000, "--seed", 0, "-o", tmp_path / "rows.csv")
    asked = ("--statement", "X _||_ Y | W, Z", "--statement", "X _||_ Y", "--test", "nonlinear", "--json")
    findings = cli("test", "example:spirtes", tmp_path / "rows.csv", *asked).json["findings"]
    assert [(row["statement"]["given"], row["verdict"]) for row in findings] == [
        (["W", "Z"], "contradicted"),
        ([], "no evidence against"),
    ]
