import pandas as pd
import pytest

from vdb_tf.errors import InputError
from vdb_tf.reporting.predictions import checked_output, write_predictions

TABLE = pd.DataFrame({"row": [0, 1], "site": ["=1+1", "007"], "mean": [-1.5, 2.0], "classes": [["é", "b"], []]})


def test_any_columns_are_written_and_all_text_stays_text(tmp_path):
    write_predictions(TABLE, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines() == [
        '"row","site","mean","classes"',
        '0,"\'=1+1",-1.5,"[""é"", ""b""]"',
        '1,"\'007",2.0,"[]"',
    ]


@pytest.mark.parametrize(("name", "other"), [("out.csv", "row,site,mean\n0,a,1\n"), ("out.jsonl", '{"row": 0}\n')])
def test_only_earlier_predictions_are_replaced(tmp_path, name, other):
    path = tmp_path / name
    for _ in range(2):
        write_predictions(TABLE, path)
    path.unlink()
    write_predictions(TABLE.assign(rate_bits=1.0), path)
    assert checked_output(path) == path
    with pytest.raises(InputError, match="other than the input"):
        checked_output(path, inputs=[path])
    path.write_text(other)
    with pytest.raises(InputError, match="holds something else"):
        write_predictions(TABLE, path)
    assert path.read_text() == other
