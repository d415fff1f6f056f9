import numpy as np
import pytest
from pytest import approx

from vdb_tf import theory
from vdb_tf.errors import InputError

CLEAN = "y,x,z,n\na,0,u,1\nb,1,u,2\nb,1,v,5\n"
EXPECTED = np.array([[[1, 0], [0, 0]], [[0, 0], [2, 5]]]) / 8


@pytest.fixture
def read(tmp_path):
    def read(text, weights="n", encoding="utf-8", bins=None):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return theory.read_table(path, "y", ["x", "z"], weights, bins=bins)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace(",", " ,\u00a0"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("y,x,z,n", "Y,X,Z,N"),
        "Y,y,x,z,n\n0,a,0,u,1\n0,b,1,u,2\n0,b,1,v,5\n",
        "Survey, 2024\n\n" + CLEAN,
        'note,n,z,x,y\n"two\nlines, quoted",5,v,1,"b"\n,2,u,1,b\n,1,u,0,a',
        "y,x,z,n\na,0,u,1\nb,1,v,1\nb,1,u,2\nb,1,v,4\n",
        "y;x;z;n\na;0;u;0,625\nb;1;u;1,25\nb;1;v;3,125\n",
        "y;x;z;n\na;0;u;1 000,5\nb;1;u;2.001,0\nb;1;v;5002,5\n",
        'y,x,z,n\na,0,u,"1,000,000"\nb,1,u,"2,000,000.0"\nb,1,v,5e6\n',
        "y,x,z,n\na,0,u,1.000\nb,1,u,2.000\nb,1,v,0.5E1\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    joint = read(text)
    assert joint.p == approx(EXPECTED)
    assert joint.symbols == (("a", "b"), ("0", "1"), ("u", "v"))


def test_observations_count_once_each(read):
    joint = read("y,x,z\na,0,u\n" + "b,1,u\n" * 2 + "b,1,v\n" * 5, weights=None)
    assert joint.p == approx(EXPECTED)
    assert joint.total_weight == 8


def test_symbols_stay_as_written(read):
    symbols = ("#3", "01", "1", "1.0", "NA", "None", "na", "nan")
    joint = read("y,x,z\n" + "".join(f"{symbol},0,0\n" for symbol in symbols), weights=None)
    assert joint.symbols[0] == symbols


def test_two_encodings_of_an_accent_are_one_symbol(read):
    assert read("y,x,z\n\u00e9,0,0\ne\u0301,0,0\n", weights=None).symbols[0] == ("é",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nb, ,v,1\n", "line 6: the cell in column 'x' is missing"),
        (CLEAN + "b,1,v,\n", "line 5: the cell in column 'n' is missing"),
        (CLEAN + "b,1,3\n", "line 5: expected 4 cells"),
        (CLEAN + "b,1,v,0,5\n", "line 5: expected 4 cells"),
        (CLEAN + "b,1,v,-2\n", "line 5: the weight is negative"),
        (CLEAN + "b,1,v,NaN\n", "line 5: expected a weight.*'NaN'"),
        (CLEAN + 'b,1,v,"1,234"\n', "line 5: the weight '1,234' is ambiguous"),
        (CLEAN.replace(",", ";") + "b;1;v;1.234\n", "line 5: the weight '1.234' is ambiguous"),
        (CLEAN.replace(",", "\t") + "b\t1\tv\t1.234\n", "line 5: the weight '1.234' is ambiguous"),
        (CLEAN + '"b,1,v,1\nb,1,v,1\n', "line 5: a quotation mark"),
        (CLEAN + "Total,all,all,8\n", "line 5: .*a row of totals"),
        (CLEAN + CLEAN, "line 5: .*header again"),
        (("\ufeff" + CLEAN.replace("y,", '"y",')) * 2, "line 5: .*header again"),
        (CLEAN.replace("z", "w"), r"columns \['z'\], received \['y', 'x', 'w', 'n'\]"),
        ("y,x,z,n,x\n", "one column named 'x'"),
        ("", "expected a header"),
        ("y,x,z,n\n", "total weight, received 0"),
        (CLEAN + "b,1,v,1e999\n", "total weight, received inf"),
        ("y,x,z,n\n" + "".join(f"a,{i},u,1\n" for i in range(300)), "line 258: .*256 symbols in column 'x'"),
        ("y,x,z,n\n" + "".join(f"{i},{i},{i},1\n" for i in range(50)), "line 42: .*65,536 cells"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def table_of(xs, weights=None):
    """y alternates, and z is constant."""
    weights = weights or [1] * len(xs)
    return "y;x;z;n\n" + "".join(f"{i % 2};{x};0;{n}\n" for i, (x, n) in enumerate(zip(xs, weights, strict=True)))


@pytest.mark.parametrize(
    "text",
    [
        table_of([f"{0.37 * i:.2f}" for i in range(8)]),
        table_of([f"{i},5" for i in range(40)], weights=[100] * 40),
        table_of([*range(160, 175), "NA"]),
        table_of(list(range(18, 60)) * 4),
        table_of([f"{i} cm" for i in range(40)]),
        table_of(range(40)),
    ],
    ids=["fractions", "weighted", "whole", "rounded", "units", "row numbers"],
)
def test_values_that_seldom_repeat_are_refused_unless_asked_for(read, text):
    with pytest.raises(InputError, match=r"column 'x': expected categories that repeat.*--bins=x:\d+"):
        read(text)
    assert read(text, bins={"x": 50}).symbols[1] == tuple(sorted({row.split(";")[1] for row in text.split("\n")[1:-1]}))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (table_of(range(20)), 20),
        (table_of([f"{i:05b}" for i in range(32)]), 32),
        (table_of([0.5, 1.5, 2.5] * 2), 3),
        (table_of(range(1990, 2020), weights=[100] * 30), 30),
        (table_of(range(10, 50), weights=[0.025] * 40), 40),
    ],
    ids=["codes", "bits", "doses", "counts", "probabilities"],
)
def test_numbers_that_are_categories_are_kept(read, text, count):
    assert read(text).p.shape == (2, count, 1)


def test_bins_have_equal_weights_in_numeric_order_and_part_no_ties(read):
    joint = read(table_of(["10", "9,5", "-1", "2", "2,0", "NA", "100"], weights=[1, 1, 4, 2, 2, 5, 2]), bins=3)
    assert joint.symbols == (("0", "1"), ("-1", "2 to 2,0", "9,5 to 100", "NA"), ("0",))
    assert 17 * joint.p[..., 0] == approx(np.array([[4, 2, 3, 0], [0, 2, 1, 5]]))


def test_bins_take_any_number_of_values_and_leave_class_numbers_alone(read):
    joint = read("y,x,z\n" + "".join(f"{i // 100},{i}.5,a\n" for i in range(1000)), weights=None, bins=2)
    assert joint.p[..., 0] == approx(np.repeat(np.eye(2), 5, axis=0) / 10)


@pytest.mark.parametrize(("cell", "cause"), [("1,234", "ambiguous"), ("12 34", "expected numbers"), ("<5", "'<5'")])
def test_a_number_that_bins_might_misplace_is_named(read, cell, cause):
    with pytest.raises(InputError, match=cause):
        read(table_of([700, 800, 900, cell]), bins=2)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_cure(read, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN.replace("a", "ä"), encoding=encoding)


@pytest.mark.parametrize("sources", ["xz", ["x"], ["x", "Y"]])
def test_there_must_be_two_sources_other_than_the_target(sources, tmp_path):
    (tmp_path / "table.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="sources"):
        theory.read_table(tmp_path / "table.csv", "y", sources)


def test_an_array_file(tmp_path):
    path = tmp_path / "joint.npy"
    np.save(path, EXPECTED)
    assert theory.read_array(path).p == approx(EXPECTED)
    np.save(path, EXPECTED * 8)
    with pytest.raises(InputError, match=r"joint\.npy is not normalised"):
        theory.read_array(path)
    np.save(path, EXPECTED.astype(object))
    with pytest.raises(InputError, match="file of numbers"):
        theory.read_array(path)
    for damaged in (b"", CLEAN.encode()):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="file of numbers"):
            theory.read_array(path)
