import numpy as np
import pytest
from pytest import approx

from vdb_tf import theory
from vdb_tf.errors import InputError

CLEAN = "y,x,z,n\na,0,u,1\nb,1,u,2\nb,1,v,5\n"
EXPECTED = np.array([[[1, 0], [0, 0]], [[0, 0], [2, 5]]]) / 8


@pytest.fixture
def read(tmp_path):
    def read(text, weights="n", encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return theory.read_table(path, "y", ["x", "z"], weights)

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
        (CLEAN + CLEAN, "line 5: .*header again"),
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
