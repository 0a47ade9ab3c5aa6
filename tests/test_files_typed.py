"""Parquet and Arrow come out as they went in, streamed or not."""

import datetime
import pickle

import pyarrow as pa
import pytest
from pyarrow import parquet as pq

from gpusub import InputError, read_file
from gpusub.cli import app
from gpusub.io import parquet

TABLE = pa.table({"x": [0.5, 1.5, 2.5, 3.5], "y": [0, 1, 0, 1]})
streamed_or_not = pytest.mark.parametrize("mode", ["--stream", "--no-stream"])


def copied(source, *words, name="out.parquet"):
    output = source.parent / name
    options = ["--target", "y", "-n", "100%", "--method", "uniform", "--device", "cpu", "-q"]
    app(["select", str(source), "-o", str(output), *options, *words], standalone_mode=False)
    return pq.read_table(output) if name.endswith("parquet") else output.read_text()


@streamed_or_not
def test_folder_keys_are_numbers_only_if_that_changes_nothing(tmp_path, mode):
    keys = {"zip": ["01", "01", "1", "1"], "_year": [2020, 2021] * 2, "at": ["a/b c"] * 4}
    pq.write_to_dataset(pa.table(TABLE.to_pydict() | keys), tmp_path / "in", list(keys))
    (tmp_path / "in/_SUCCESS").touch()
    (tmp_path / "in/.part.crc").touch()
    assert copied(tmp_path / "in", mode).sort_by("x").to_pydict() == TABLE.to_pydict() | keys


@streamed_or_not
@pytest.mark.parametrize(
    "times",
    [
        pa.array([datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 1, 2, 3, 4)] * 2),
        pa.array([1, 2, 3, None], pa.timestamp("ns")),
    ],
)
def test_int96_times_keep_far_dates_and_nanoseconds(tmp_path, mode, times):
    table = TABLE.append_column("at", times)
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)
    assert copied(tmp_path / "in.parquet", mode)["at"].combine_chunks() == times


@pytest.mark.parametrize("inside", ["", "data", "data/k=1"])
@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/a"),
        ("Iceberg", "metadata/1.metadata.json"),
    ],
)
def test_table_formats_are_refused_by_name(tmp_path, kind, log, inside):
    (tmp_path / "data/k=1").mkdir(parents=True)
    pq.write_table(TABLE, tmp_path / "data/k=1/0.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    with pytest.raises(InputError, match=f"the {kind} format"):
        read_file(tmp_path / inside, "y")


@pytest.mark.parametrize("name", ["a.PARQ", "a.parquet.gzip", "000000_0"])
def test_parquet_under_other_names(tmp_path, name):
    pq.write_table(TABLE, tmp_path / name)
    assert copied(tmp_path / name, "--stream") == TABLE == read_file(tmp_path / name).features


def test_polars_categories_and_nested_text(tmp_path):
    pl = pytest.importorskip("polars")
    frame = pl.from_arrow(TABLE).with_columns(
        kind=pl.Series(list("abab"), dtype=pl.Categorical),
        size=pl.Series(list("SLLS"), dtype=pl.Enum(["S", "L"])),
        tags=pl.Series([[{"name": "a"}]] * 4),
    )
    frame.write_ipc(tmp_path / "in.arrow")
    assert copied(tmp_path / "in.arrow", "--drop", "tags").to_pylist() == frame.to_dicts()


def test_text_output_keeps_the_zone_and_the_nanoseconds(tmp_path):
    times = pa.array([1] * 4, pa.timestamp("ns", "+02:00"))
    pq.write_table(TABLE.append_column("at", times), tmp_path / "in.parquet")
    assert "1970-01-01 02:00:00.000000001+02" in copied(tmp_path / "in.parquet", name="out.csv")
    pq.write_table(TABLE.append_column("for", pa.array([1] * 4, "duration[ns]")), tmp_path / "a.pq")
    with pytest.raises(InputError, match="would lose data"):
        copied(tmp_path / "a.pq", name="out.csv")


@pytest.mark.parametrize("words", [[], ["--stream"]])
def test_each_footer_is_read_once(tmp_path, monkeypatch, words):
    (tmp_path / "in").mkdir()
    for name in ("10", "9"):
        pq.write_table(TABLE, tmp_path / "in" / name, row_group_size=1)
    opened, start = [], pq.ParquetFile.__init__

    def counted(self, path, *, metadata=None, **options):
        opened.extend([path] * (metadata is None))
        start(self, path, metadata=metadata, **options)

    monkeypatch.setattr(pq.ParquetFile, "__init__", counted)
    assert len(copied(tmp_path / "in", *words)) == 8
    assert len(opened) == 2


def test_pieces_cover_the_rows_in_order_and_travel(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_PIECE_CELLS", 4)
    pq.write_table(TABLE[:3], tmp_path / "part.9", row_group_size=1)
    pq.write_table(TABLE[3:].select(["y", "x"]), tmp_path / "part.10")
    pieces = pickle.loads(pickle.dumps(list(parquet.ParquetSource(tmp_path).pieces())))
    assert [piece.n_rows for piece in pieces] == [2, 1, 1]
    assert pa.concat_tables(piece.read() for piece in pieces) == TABLE
