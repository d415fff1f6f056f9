import logging

import numpy as np
import pandas as pd
import pytest

from vdb_tf import data
from vdb_tf.data import splitting
from vdb_tf.data.columns import MISSING, OTHER
from vdb_tf.data.dataset import Request
from vdb_tf.data.tables import read_table
from vdb_tf.errors import InputError

CLEAN = "weight,city,smokes,outcome\n1234.5,Zürich,yes,ill\n,Bern,no,well\n-0.25,,yes,well\n7,Bern,,ill\n"
VECTORS = np.float32([[1234.5, 1, 1], [MISSING, 0, 0], [-0.25, MISSING, 1], [7, 0, MISSING]])


@pytest.fixture
def read(tmp_path):
    def read(content, suffix=".csv", **request):
        path = tmp_path / f"table{suffix}"
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            content.to_parquet(path) if suffix == ".parquet" else content.to_csv(path, index=False)
        return read_table(path, Request(**{"task": None, "target": "outcome"} | request))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
        CLEAN.replace(",", "\t"),
        "Patients, 2026\n\n" + CLEAN.replace("well\n", "well\n,,,\n\n"),
        CLEAN.replace(",", " , ").replace("outcome", " Outcome "),
        CLEAN.replace("\n,", "\nNA,").replace(",,yes", ",N/A,TRUE").replace("7,Bern", "7,bern"),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "(0.25)").replace("Zürich", "Zu\u0308rich"),
        CLEAN + "3,Bern,no,\n",
    ],
)
def test_a_table_is_read_alike_however_it_was_saved(read, content):
    table = read(content)
    np.testing.assert_array_equal(table.splits["train"].images, VECTORS)
    assert [column.kind for column in table.columns] == ["number", "category", "boolean"]
    assert table.class_names == ("ill", "well") and table.splits["train"].labels.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("written", ["52,000 1,250.75 0.125", "52.000 1.250,75 0,125", "$52,000 $1,250.75 $0.125"])
def test_a_column_shows_which_mark_parts_its_thousands(read, written):
    rows = (f"{number}\t{outcome}\n" for number, outcome in zip(written.split(), "aba", strict=True))
    assert read("cost\toutcome\n" + "".join(rows)).splits["train"].images.ravel().tolist() == [52000, 1250.75, 0.125]


def test_parquet_gives_the_same(read):
    frame = pd.DataFrame(
        {
            "weight": [1234.5, None, -0.25, 7],
            "city": pd.Categorical(["Zürich", "Bern", None, "Bern"]),
            "smokes": pd.array([True, False, True, None], "boolean"),
            "outcome": ["ill", "well", "well", "ill"],
        }
    )
    np.testing.assert_array_equal(read(frame, ".parquet").splits["train"].images, VECTORS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("outcome", "result"), "target: expected a column 'outcome'"),
        (CLEAN.replace("7,Bern,,", "7,Bern,"), "line 5: expected 4 cells"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 2: expected 4 cells"),
        (CLEAN.replace("1234.5", '"1,234"'), "line 2: in the column 'weight', '1,234' is ambiguous"),
        (CLEAN.replace("1234.5", "<5"), "line 2: expected a finite number in the column 'weight', received '<5'"),
        (CLEAN.replace("smokes", "city"), "one column named 'city'"),
        (CLEAN + CLEAN, "line 6: expected data, and not the header again"),
        (("\ufeff" + CLEAN.replace("weight", '"weight"')) * 2, "line 6: expected data, and not the header again"),
        (CLEAN.replace("city", "home  city") * 2, "line 6: expected data, and not the header again"),
        (CLEAN + "Total,,,\n", "line 6: expected data, and no row of totals"),
        (CLEAN.replace(",,ill", ",,Ill"), "line 5: expected one spelling of each class"),
        (CLEAN.replace(",,ill", ",,ill."), "line 5: expected one spelling of each class"),
        (CLEAN.replace("Zürich", '"Zürich'), "quotation mark"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def patients(count=200):
    random = np.random.default_rng(0)
    return pd.DataFrame({"age": random.normal(50, 9, count).round(2), "outcome": random.integers(2, size=count)})


def test_identifiers_and_prose_are_left_out_and_a_leak_is_flagged(read, caplog):
    frame = patients().assign(
        patient_id=np.arange(200) * 7,
        code=[f"P-{number}" for number in range(200)],
        note=[f"came in on day {number} with a cough" for number in range(200)],
        seen="2026-01-02",
        ward_id=np.arange(200) % 3,
        secret=1.5,
    )
    with caplog.at_level(logging.INFO):
        table = read(frame.assign(billed=frame.outcome * 100 + frame.age), ignore="secret")
    kinds = {column.name: column.kind for column in table.columns}
    assert kinds == {"age": "number", "ward_id": "category", "billed": "number"}
    assert all(f"{name}: left out" in caplog.text for name in ("patient_id", "code", "note", "seen"))
    assert [line.split()[0] for line in caplog.messages if "gives the target away" in line] == ["billed"]


def test_the_task_is_what_the_target_plainly_is(read):
    assert read(patients(), target="age").task == "regression"
    assert read(patients()).class_names == ("0", "1")
    with pytest.raises(InputError, match="--task=regression or --task=classification"):
        read(patients().assign(outcome=np.arange(200) % 40))


def test_large_numbers_keep_their_differences(read):
    table = read(patients().assign(age=1.7e12 + np.arange(200) % 50))
    assert table.splits["train"].images[:, 0].tolist() == list(np.arange(200) % 50)


def test_groups_stay_on_one_side_of_every_split(tmp_path):
    patients().assign(who=np.arange(200) // 5).to_csv(path := tmp_path / "visits.csv", index=False)
    dataset = data.load(path, target="outcome", group="who", validation_fraction=0.2)
    assert [column.name for column in dataset.columns] == ["age"]
    sizes = [np.unique(split.groups, return_counts=True)[1] for split in dataset.splits.values()]
    assert set(np.concatenate(sizes)) == {5} and 35 <= len(dataset.test) <= 45
    folds = pd.Series(splitting.folds_of(dataset.train, 5))
    assert folds.groupby(dataset.train.groups).nunique().max() == 1 and folds.nunique() == 5


def test_rows_that_repeat_by_chance_are_drawn_one_by_one(tmp_path):
    patients(1000).assign(age=np.arange(1000) % 2).to_csv(path := tmp_path / "few.csv", index=False)
    dataset = data.load(path, target="outcome")
    assert len(dataset.test) == 200 and len(np.unique(dataset.test.digests)) == 4


def test_new_rows_are_read_by_name_and_keep_their_numbers(read, tmp_path):
    columns = read(CLEAN).columns
    (path := tmp_path / "new.csv").write_text("smokes,extra,city,weight\nNo,a,Basel,2\n,,,\n1,b,BERN,\n")
    inputs = data.read_inputs(path, (3,), columns=columns)
    np.testing.assert_array_equal(inputs.images, np.float32([[2, OTHER, 0], [MISSING, 0, 1]]))
    assert inputs.rows.tolist() == [0, 2]
    with pytest.raises(InputError, match="expected a column 'city'"):
        data.read_inputs(pd.DataFrame({"weight": [1], "smokes": [True]}), (3,), columns=columns)
