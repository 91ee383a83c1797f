import pandas as pd

from olmcore._pipeline.selection.claims import judge


def test_pixels_are_judged_above_their_null_and_at_their_worst_size():
    rows = [
        ("relevant", 2, 0.5, 0.0),
        ("relevant", 4, 1.0, 0.1),
        ("random", 2, 0.1, 0.0),
        ("random", 4, 1.2, 0.5),
        ("variable", 2, 0.6, 0.0),
        ("variable", 4, 0.2, 0.0),
    ]
    table = pd.DataFrame(rows, columns=["choice", "size", "information", "null_information"])
    assert [claim.verdict for claim in judge(table)] == ["reproduced", "differs"]
