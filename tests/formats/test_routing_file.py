import json

import numpy as np
import pytest

from tests.formats.samples import lines, saved

# A sends 10 to B in every matrix but row 1, which is empty. The best routing halves it over two paths.
TRAFFIC = lines([["step", "A->B"], *([row, 10 * (row != 1)] for row in range(11))])
NETWORK = "source,target,capacity\nA,B,10\nB,C,10\nA,C,10\n"


@pytest.fixture
def score(write, cli, tmp_path):
    def score(name, content):
        files = ("--topology", write("net.csv", NETWORK), "--traffic", write("traffic.csv", TRAFFIC))
        options = (
            "--routing",
            write(name, content),
            "--scenario",
            "clean",
            "--out",
            tmp_path / "out",
            "--json",
        )
        status, output, errors = cli("evaluate", *files, *options)
        return errors if status else json.loads(output)[0]["efficiency"]

    return score


def per_row(rows):
    """Rows 6 and 7 take the direct path alone, and the others are optimal."""
    shares = [(row, 1 if row in (6, 7) else 0.5) for row in rows]
    return lines(
        [
            ["row", "path", "ratio"],
            *(line for row, s in shares for line in ([row, "A>C>B", 1 - s], [row, "A>B", s])),
        ]
    )


def test_a_static_routing(score):
    assert score("direct.csv", "path,ratio\nA>B,1\n") == pytest.approx(0.5)
    assert score("thirds.csv", "Path;Ratio\nA>B;0,667\nA>C>B;0,334\n") == pytest.approx(0.5 * 1.001 / 0.667)


def test_rows_count_the_empty_matrices_too(score):
    assert score("routing.csv", per_row(range(6, 11))) == pytest.approx((2 * 0.5 + 3) / 5)
    assert "no routing for row 10" in score("short.csv", per_row(range(10)))


def test_an_array_over_the_candidates(score):
    ratios = np.full((11, 12), 0.5, dtype=np.float32)
    assert score("static.npy", saved(lambda stream: np.save(stream, ratios[0]))) == pytest.approx(1)
    ratios[:6], ratios[6:8, :2] = np.nan, (1, 0)
    assert score("rows.npy", saved(lambda stream: np.save(stream, ratios))) == pytest.approx(
        (2 * 0.5 + 3) / 5
    )
    assert "each of the 12 candidate paths" in score(
        "narrow.npy", saved(lambda stream: np.save(stream, ratios[:, 1:]))
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,ratio\nA>B,0.5\n", "pair A -> B: its ratios sum to 0.5"),
        ("path,ratio\nA>B,1.5\nA>C>B,-0.5\n", "line 3, column 'ratio'"),
        ("path,ratio\nA>X>B,1\n", "node 'X' is not in the network"),
        ("path,ratio\nA>C,1\n", "pair A -> B: it has demand"),
        ("time,path,ratio\n2024-01-01,A>B,1\n", "not the number of a matrix"),
    ],
)
def test_a_bad_routing_is_named(score, content, message):
    assert message in score("routing.csv", content)
