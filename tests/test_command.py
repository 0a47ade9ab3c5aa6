"""The command, on files as users save them."""

import bz2
import csv
import datetime
import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpusub import PED
from gpusub.cli import main, scaling_out
from gpusub.io.formats import read_file

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": (RNG.normal(size=300) * 900).round(2),
        "count": pd.Series(RNG.integers(50, size=300), dtype="Int64").mask(RNG.random(300) < 0.1),
        "town": RNG.choice(["Århus", "Köln", "Nice"], 300),
        "day": [
            datetime.date(2024, 3, 1) + datetime.timedelta(int(d))
            for d in RNG.integers(90, size=300)
        ],
        "label": RNG.choice(["no", "yes"], 300),
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = PED(40, random_state=0, device="cpu").select(FRAME.iloc[:, :-1], FRAME["label"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, and return its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(source, *extra, content=None, output="out.parquet"):
        if content is not None:
            (tmp_path / source).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        words = [source, "--target", "label", "-n", "40", "-o", output, "--device", "cpu", *extra]
        monkeypatch.setattr(sys, "argv", ["gpusub", "select", *words])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, "".join(capsys.readouterr())

    return run


def with_days(form):
    return FRAME.assign(day=[day.strftime(form) for day in FRAME["day"]]).to_csv(index=False)


SAME_TABLE = {
    "clean": (CLEAN,),
    "semicolons": (FRAME.to_csv(index=False, sep=";"),),
    "tabs": (FRAME.to_csv(index=False, sep="\t"),),
    "decimal commas": (FRAME.to_csv(index=False, sep=";", decimal=","),),
    "thousands": (FRAME.to_csv(index=False, float_format="{:,.2f}".format),),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"),),
    "blank rows": (f"\n{HEADER}\n\n,,,,\n{BODY},,,,\n\n",),
    "lines of spaces": (f" \n{HEADER}\n  \n{BODY}\t \n ",),
    "a last line of spaces": (CLEAN + "  \n",),
    "mixed line endings": (CLEAN.replace("\n", "\r\n", 100),),
    "a header of another system": (f"{HEADER}\n" + BODY.replace("\n", "\r\n"),),
    "carriage returns": (CLEAN.replace("\n", "\r"),),
    "R's write.table": (FRAME.to_csv(sep="\t", index_label=False, quoting=csv.QUOTE_NONNUMERIC),),
    "rows that end in a separator": (f"{HEADER}\n" + BODY.replace("\n", ",\n"),),
    "spaces": (CLEAN.replace(",", ", "),),
    "upper-case names": (f"{HEADER.upper()}\n{BODY}",),
    "title": (f"Survey\n\n{CLEAN}",),
    "padded title": (f"Survey,,,,\nMade,2024,,,\n{CLEAN}",),
    "row names": (FRAME.to_csv(),),
    "day first": (with_days("%d/%m/%Y"),),
    "month names": (with_days("%d %b %Y"),),
    "units": (f"{HEADER}\ncm,each,,,\n{BODY}", "--units-row"),
    "no header": (BODY, "--target", "-1"),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding", "cp1252"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
    "own missing word": (FRAME.to_csv(index=False, na_rep="-999"), "--missing", "-999"),
} | {word: (FRAME.to_csv(index=False, na_rep=word),) for word in ("NA", "n/a", "?", "NULL", "-")}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_saved_variants_give_the_clean_rows(run, variant):
    content, *extra = SAME_TABLE[variant]
    status, printed = run("in.csv", "--index-column", "row", *extra, content=content)
    assert status == 0, printed
    np.testing.assert_array_equal(pq.read_table("out.parquet")["row"], EXPECTED.indices)


@pytest.mark.parametrize(
    "source", ["in.parquet", "in.arrow", "parts", "in.csv.gz", "in.csv.bz2", "a [1] *'.csv"]
)
def test_formats_give_the_same_rows_whole(run, tmp_path, source):
    FRAME.set_axis(RNG.permutation(300)).to_parquet("in.parquet")
    FRAME.to_feather("in.arrow")
    (tmp_path / "parts").mkdir()
    FRAME[:100].to_parquet("parts/0.parquet", index=False)
    FRAME[100:].to_parquet("parts/1.parquet", index=False)
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "in.csv.bz2").write_bytes(bz2.compress(CLEAN.encode()))
    (tmp_path / "a [1] *'.csv").write_text(CLEAN)
    (tmp_path / "a 1 x'.csv").write_text("another,file\n1,2\n")
    status, printed = run(source, "--weight-column", "weight", output="out.csv")
    assert status == 0 and "40 of 300 rows" in printed
    written = pd.read_csv("out.csv", dtype={"count": "Int64"})
    assert written[FRAME.columns].to_csv(index=False) == EXPECTED.take(FRAME).to_csv(index=False)
    np.testing.assert_allclose(written["weight"], EXPECTED.weights)


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.parquet"])
def test_values_come_out_intact(run, output):
    extra = {"zip": "00501", "id": "123456789012345678901", 'a "b", c': 'say "x,\ny"', "ZIP": "NA"}
    content = FRAME.assign(**extra).to_csv(index=False)
    assert run("in.csv", "--drop", "id", content=content, output=output)[0] == 0
    separator = "\t" if "tsv" in output else ","
    written = (
        pd.read_parquet(output)
        if "parquet" in output
        else pd.read_csv(output, sep=separator, dtype=str, keep_default_na=False)
    )
    assert list(written.columns) == [*FRAME.columns, *extra]
    assert all((written[name] == value).all() for name, value in extra.items())


def test_tidying_the_lines_leaves_quoted_cells_alone(run):
    note = 'two\r\n  \n"lines"\n'
    content = FRAME.assign(note=note).to_csv(index=False)
    assert run("in.csv", content=content[:-1] + "\r\n \n", output="out.csv")[0] == 0
    assert set(pd.read_csv("out.csv")["note"]) == {note}


def test_an_inch_mark_does_not_mix_the_line_endings(tmp_path):
    (tmp_path / "in.csv").write_bytes(b'Pipes\r\nsize,label\r\nwide,a\r\n5" bore,b\r\nthin,a\r\n')
    sizes = read_file(tmp_path / "in.csv", "label").features["size"]
    assert sizes.to_pylist() == ["wide", '5" bore', "thin"]


def test_a_line_of_spaces_deep_in_a_file_loses_no_row(tmp_path):
    (tmp_path / "in.csv").write_text(CLEAN + BODY * 99 + " \n" + BODY.replace("\n", "\r\n"))
    assert read_file(tmp_path / "in.csv", "label").target.to_pylist() == [*FRAME.label] * 101


def test_codes_that_look_like_numbers_or_dates_stay_as_they_are(run):
    extra = {"phone": "+44123450001", "id": "4E3", "version": "1.10", "rate": "50%", "at": "10:30"}
    content = FRAME.assign(**extra, label=["01", "1", "NA"] * 100).to_csv(index=False)
    words = "--drop", "id", "--drop", "version", "--categorical", "label"
    assert run("in.csv", *words, content=content)[0] == 0
    written = pd.read_parquet("out.parquet")
    assert all((written[name] == value).all() for name, value in extra.items())
    assert set(written.label) == {"01", "1", "NA"} and written["size"].dtype == float


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
def test_arrow_files_from_polars(run, writer):
    getattr(pytest.importorskip("polars").from_pandas(FRAME), writer)("in.arrow")
    assert run("in.arrow")[0] == 0
    assert pq.read_table("out.parquet")["town"].to_pylist() == EXPECTED.take(FRAME).town.tolist()


def with_sizes(sizes):
    return (FRAME.assign(size=sizes).to_csv(index=False),)


REFUSED = {
    "numbers with a unit, such as '0.5 kg'": with_sizes([f"{i + 0.5} kg" for i in range(300)]),
    "such as '¥0'": with_sizes([f"¥{i}" for i in range(300)]),
    "holds '<0.1'": with_sizes([i if i % 3 == 0 else "<0.1" for i in range(300)]),
    "no one spelling": with_sizes(["50%", "0.5"] * 150),
    "4 names for 5 columns": (f"{HEADER.replace('town,', '')}\n{BODY}",),
    "--skip-rows 1": (FRAME.to_csv(index_label=False), "--target", "-1"),
    "if it is a class": (FRAME.assign(label=["EU", "NA"] * 150).to_csv(index=False),),
    "Did you mean 'label'": (CLEAN, "--target", "lable"),
    "data row 30,001 holds '12 cm'": (CLEAN + BODY * 99 + "12 cm,1,Nice,2024-03-01,no\n",),
    "--units-row": (f"{HEADER}\ncm,each,,,\n{BODY}",),
    "--encoding": (CLEAN.encode("cp1252"),),
    "--date-format": ("day,label\n" + "01/02/2024,a\n03/04/2024,b\n" * 30,),
    "--decimal": ("x;label\n" + "1,234;a\n5,678;b\n" * 30,),
    "Line 30,002 has 6 fields": (CLEAN + BODY * 99 + "1,1,Nice,2024-03-01,no,9\n",),
    "Name its encoding": ((CLEAN + BODY * 99).encode() + BODY.encode("cp1252"),),
    "has 6 fields": (CLEAN + "1,1,Nice,2024-03-01,no,9\n" + BODY,),
    "missing": (CLEAN + "1,1,Nice,2024-03-01,\n",),
    "empty": ("",),
    "no rows": (HEADER + "\n",),
    "at most the 300": (CLEAN, "-n", "301"),
    "-n must be": (CLEAN, "-n", "lots"),
    "--method must be": (CLEAN, "--method", "best"),
    "Did you mean '--max-depth'": (CLEAN, "--max-dept", "3"),
    "max_depth must be": (CLEAN, "--max-depth", "0"),
    "overwrite": (CLEAN, "-o", "in.csv"),
    "must end in": (CLEAN, "-o", "out.xlsx"),
    "folder": (CLEAN, "-o", "nowhere/out.csv"),
    "already has a column": (CLEAN, "--index-column", "town"),
    "--seed": (CLEAN, "--seed", "x"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_gets_one_line_and_leaves_nothing(run, tmp_path, message):
    content, *extra = REFUSED[message]
    status, printed = run("in.csv", *extra, content=content)
    assert status != 0 and message in printed and printed.count("\n") == 1, printed
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
    assert (tmp_path / "in.csv").stat().st_size >= len(content)


def test_missing_and_corrupt_files_are_named(run):
    for content in (None, b"PAR1 not really"):
        status, printed = run("in.parquet", content=content)
        assert status == 1 and "in.parquet" in printed and printed.count("\n") == 1


def test_an_interrupted_write_keeps_the_old_output(run, tmp_path, monkeypatch):
    def interrupted(table, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    (tmp_path / "out.parquet").write_bytes(b"old")
    monkeypatch.setattr(pq, "write_table", interrupted)
    assert run("in.csv", content=CLEAN)[0] == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.parquet"]
    assert (tmp_path / "out.parquet").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("group-exchange --criterion A --pilot 10 --rounds 1", "10 rows to start from, then 30 by"),
        ("group-exchange --model mixture --n-experts 2 --n-starts 1", "MixtureOfExperts"),
        ("group-exchange --model linear --target size", "No pilot"),
        ("iboss --kind linear", "suit a linear model"),
        ("osmac --criterion optL --weight-column w", "optL"),
        ("uniform", "Uniform chose"),
    ],
)
def test_every_method_takes_its_options(run, words, expected):
    status, printed = run("in.csv", "--drop", "count", "--method", *words.split(), content=CLEAN)
    assert status == 0 and expected in printed, printed


def test_method_options_reach_the_selector(run):
    status, printed = run("in.csv", "--method", "twinning", "--exact", "--start=3", content=CLEAN)
    assert status == 0 and "The walk was exact" in printed


@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("covtype.data", -1, {"header": None}),
        ("SUSY.csv", 0, {"header": None}),
        ("har70_balanced.csv", "label", {"parse_dates": ["timestamp"]}),
        ("bank-additional-full.csv", "y", {"sep": ";"}),
        ("adult.data", -1, {"header": None, "skipinitialspace": True, "na_values": "?"}),
        ("chest_accel_1.csv", -1, {"header": None}),
        ("Skin_NonSkin.txt", -1, {"header": None, "sep": "\t"}),
        ("kddcup.data_10_percent", -1, {"header": None}),
    ],
)
def test_publishers_files_read_as_pandas_reads_them(real_data, name, target, options):
    path = real_data / "samples" / name
    ours, theirs = read_file(path, target).parsed.to_pandas(), pd.read_csv(path, **options)
    pd.testing.assert_frame_equal(ours.set_axis(theirs.columns, axis=1), theirs, check_dtype=False)


def test_advice_is_spelled_as_flags_and_users_text_is_left_alone(run):
    printed = run("in.csv", content=CLEAN + "skip_rows=3 {0},1,Nice,2024-03-01,no\n")[1]
    assert "--missing 'skip_rows=3 {0}' if" in printed and "--categorical size or" in printed
    printed = run("in.csv", "--target", "-1", content="1950,2011,a\n1,2,b\n3,4,a\n")[1]
    assert "--header or --no-header" in printed


def test_the_file_and_the_method_alone_decide_on_streaming(run, monkeypatch):
    FRAME.to_parquet("in.parquet")
    monkeypatch.setattr(scaling_out, "MOST_CELLS_HELD", FRAME.size)
    assert "partitions" not in run("in.parquet")[1]
    monkeypatch.setattr(scaling_out, "MOST_CELLS_HELD", FRAME.size - 1)
    assert "partitions" in run("in.parquet")[1]
    assert run("in.parquet", "--method", "twinning")[0] == 0


def test_a_table_that_does_not_fit_names_the_way_out(run, monkeypatch):
    def too_large(*arguments, **options):
        raise pa.ArrowMemoryError("malloc failed")

    FRAME.to_parquet("in.parquet")
    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", too_large)
    status, printed = run("in.parquet")
    assert status == 1 and "Out of memory. Pass --stream" in printed


# The draft is begun, and then DuckDB is kept busy for hours.
SLOW_WRITE = """
import signal, duckdb, gpusub.cli, gpusub.io.formats as formats
signal.signal(signal.SIGINT, signal.default_int_handler)
def write(table, path, header):
    formats.CSV.write(table, path, header)
    print(flush=True)
    duckdb.connect().sql("SELECT sum(hash(range)) FROM range(1000000000000000)").fetchall()
formats.FORMATS[".csv"] = formats.CSV._replace(write=write)
gpusub.cli.run()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_one_line_and_no_draft(tmp_path, number):
    FRAME.to_parquet(tmp_path / "in.parquet")
    words = "select in.parquet -n 9 --method uniform --device cpu -o out.csv.gz"
    command = [sys.executable, "-c", SLOW_WRITE, *words.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    home = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(command, cwd=tmp_path, env=home, text=True, **pipes) as process:
        try:
            process.stdout.readline()
            assert list(tmp_path.glob(".gpusub-*/out.csv.gz"))
            process.send_signal(number)
            assert process.communicate(timeout=30)[1] == "gpusub: Stopped.\n"
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


def measured():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 2)).round(4), columns=["a", "b"])
    return frame.assign(label=rng.poisson(np.exp(0.5 + 0.4 * frame.a)))


def test_a_selection_grows_from_an_earlier_output(run):
    measured().to_parquet("in.parquet")
    words = "--method", "twinning", "--index-column", "row", "--task", "regression"
    assert run("in.parquet", *words, output="first.parquet")[0] == 0
    assert run("in.parquet", *words, "-n", "70", "--include", "first.parquet")[0] == 0
    first, more = (set(pd.read_parquet(name).row) for name in ("first.parquet", "out.parquet"))
    assert len(more) == 70 and first < more


def test_the_coefficients_of_a_formula_are_printed(run):
    measured().to_parquet("in.parquet")
    words = "--method group-exchange --model poisson --formula a*b --coefficients -q -n 300"
    status, printed = run("in.parquet", *words.split())
    rows = {line.split()[0]: line.split()[1:] for line in printed.splitlines() if line.strip()}
    assert status == 0 and float(rows["a"][0]) == pytest.approx(0.4, abs=0.1) and "a:b" in rows


def test_labelling_in_steps_ends_with_n_labels(run):
    truth, known = measured(), np.zeros(600, bool)
    words = "--method group-exchange --model poisson --to-label --index-column row --seed 0"
    for _ in range(3):
        truth.assign(label=truth.label.where(known)).to_parquet("in.parquet")
        assert run("in.parquet", *words.split())[0] == 0
        asked = pd.read_parquet("out.parquet").row
        assert len(asked) and not known[asked].any()
        known[asked] = True
    assert known.sum() == 40


@pytest.mark.parametrize("method", ["group-exchange", "uniform"])
def test_labelling_in_steps_ends_with_the_coefficients(run, method):
    truth, known = measured(), np.zeros(600, bool)
    words = f"--method {method} --model poisson --to-label --index-column row --coefficients -n 200"
    for _ in range(4):
        truth.assign(label=truth.label.where(known)).to_parquet("in.parquet")
        status, printed = run("in.parquet", *words.split(), output="next.csv")
        assert status == 0 and ("std err" in printed) == (known.sum() == 200)
        known[pd.read_csv("next.csv").row.to_numpy(int)] = True
    slope = next(line.split()[1] for line in printed.splitlines() if line.startswith("a "))
    assert float(slope) == pytest.approx(0.4, abs=0.15)


@pytest.mark.parametrize("output", ["next.csv", "next.parquet"])
def test_labels_typed_into_the_list_of_rows_are_not_overwritten(run, output):
    truth = measured()
    truth.assign(label=np.nan).to_csv("in.csv", index=False)
    words = [
        "--method",
        "group-exchange",
        "--model",
        "poisson",
        "--to-label",
        "--index-column",
        "row",
    ]
    for _ in range(2):
        assert run("in.csv", *words, output=output)[0] == 0
    asked = pd.read_csv(output) if output.endswith("csv") else pd.read_parquet(output)
    asked["label"] = truth.label[asked.row].to_numpy()
    getattr(asked, f"to_{output[5:]}")(output, index=False)
    before = Path(output).read_bytes()
    status, printed = run("in.csv", *words, output=output)
    assert status == 1 and "holds 12 labels" in printed and Path(output).read_bytes() == before

    entered = truth.label.where(truth.index.isin(asked.row))
    truth.assign(label=entered).to_csv("in.csv", index=False)
    assert run("in.csv", *words, output=output)[0] == 0


@pytest.mark.parametrize("first", ["first.csv", "first.parquet"])
def test_a_selection_grows_only_if_the_input_keeps_its_order(run, first):
    words = "--index-column", "row"
    Path("in.csv").write_text(CLEAN, "utf-8")
    assert run("in.csv", *words, output=first)[0] == 0
    pd.concat([FRAME.assign(size=FRAME["size"] + 1), FRAME]).to_csv("in.csv", index=False)
    assert run("in.csv", *words, "-n", "70", "--include", first)[0] == 0
    FRAME[::-1].to_csv("in.csv", index=False)
    status, printed = run("in.csv", *words, "-n", "70", "--include", first)
    assert status == 1 and "must keep its order" in printed


def pipeline_by_column_type():
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline

    floats = make_column_selector("size", dtype_include="number")
    return make_pipeline(make_column_transformer(("passthrough", floats)), GaussianNB())


def test_a_pipeline_that_picks_columns_guides_the_command(run, monkeypatch):
    Path("in.csv").write_text(CLEAN, "utf-8")
    learner = "--estimator", f"{__name__}.pipeline_by_column_type"
    status, printed = run("in.csv", "--method", "guided", *learner)
    assert status == 0 and "standardised" not in printed
    assert "takes no --estimator" in run("in.csv", *learner)[1]
    words = "gpusub compare in.csv --target label -n 30 --method ped"
    monkeypatch.setattr(sys, "argv", [*words.split(), *learner])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert not stopped.value.code


MIXED = pd.DataFrame({"code": ["K1A", *map(str, range(101, 400))], "x": FRAME["size"]})
EARLIER_OUTPUTS = {
    "codes": (lambda frame: frame.to_parquet("in"), ["--drop", "code"]),
    "no header": (
        lambda frame: frame.drop(columns="code").to_csv("in", header=False, index=False),
        ["--no-header"],
    ),
    "thousands": (
        lambda frame: (
            frame.assign(code="12.345", more="1.000")
            .iloc[:, [0, 3, 1, 2]]
            .to_csv("in", sep=";", decimal=",", index=False)
        ),
        ["--decimal", ","],
    ),
}


@pytest.mark.parametrize("output", ["o.csv", "o.parquet"])
@pytest.mark.parametrize("case", EARLIER_OUTPUTS)
def test_the_command_reads_its_own_earlier_output(run, case, output):
    save, options = EARLIER_OUTPUTS[case]
    words = ["--target", "-1", "--method", "uniform", *options]
    save(MIXED.assign(label=np.where(np.arange(300) < 2, 1, np.nan)))
    for index in ([], [], ["--index-column", "row"], ["--index-column", "row"]):
        status, printed = run("in", *words, "--to-label", *index, output=output)
        assert status == 0, printed
    save(MIXED.assign(label=np.arange(300) % 2))
    status, printed = run("in", *words, *index, "-n", "70", "--include", output)
    assert status == 0 and len(pd.read_parquet("out.parquet")) == 70, printed


@pytest.mark.parametrize("first", ["first.csv", "first.parquet"])
def test_moved_rows_show_in_categories_and_dates_but_a_corrected_label_passes(run, first):
    frame = FRAME[["town", "day", "label"]].astype({"town": "category"})
    words = "--method", "uniform", "--index-column", "row"
    frame.to_parquet("in.parquet")
    assert run("in.parquet", *words, output=first)[0] == 0
    frame.assign(label=frame.label.to_numpy()[::-1]).to_parquet("in.parquet")
    assert run("in.parquet", *words, "--include", first)[0] == 0
    frame[::-1].to_parquet("in.parquet", index=False)
    assert "must keep its order" in run("in.parquet", *words, "--include", first)[1]


def test_labels_outside_a_uniform_sample_are_refused_before_the_labelling_starts(run):
    truth, words = measured(), ["--method", "uniform", "--model", "poisson"]
    truth.assign(label=truth.label.where(truth.index < 9)).to_parquet("in.parquet")
    assert "Blank their labels" in run("in.parquet", *words, "--to-label", "--coefficients")[1]
