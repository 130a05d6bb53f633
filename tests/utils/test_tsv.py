import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from local.search.hits import Hit, read_hits, read_judged, write_hits, write_judged
from local.std.scoring.query_table import Query, read_queries, write_queries
from utils.errors import UserError
from utils.tsv import read_records, write_rows

AWKWARD = ["=grál", '"', '"New York"', '5" disk', "-ing", "+420", "@home", "'=x", "'s ochtends", "a, b"]
HITS = [Hit(text, text, 1.0, 2.0, -0.5) for text in AWKWARD]


def as_a_spreadsheet_reads(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter="\t"))


@given(st.lists(st.text("=+-@'\"\t ,aá1.", max_size=6), max_size=6))
def test_any_text_keeps_its_row_is_no_formula_and_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.tsv"
    write_rows(path, ["text", "number"], [(text, "-1.5") for text in texts])
    rows = as_a_spreadsheet_reads(path)[1:]
    assert [number for _, number in rows] == ["-1.5"] * len(texts)
    for cell, _ in rows:
        assert not cell.lstrip().startswith(("=", "+", "-", "@")) or float(cell) < 0
    assert [row["text"] for row in read_records(path)] == texts


def test_a_line_break_does_not_start_a_row(tmp_path):
    write_rows(tmp_path / "table.tsv", ["text"], [["a\n=b"], ["\r=c"]])
    assert as_a_spreadsheet_reads(tmp_path / "table.tsv") == [["text"], ["a =b"], ["' =c"]]


@pytest.mark.parametrize(
    ("write", "read", "rows"),
    [
        (write_hits, read_hits, HITS),
        (write_judged, read_judged, [(hit, True) for hit in HITS]),
        (write_queries, read_queries, [Query(text, text, False) for text in AWKWARD]),
    ],
)
def test_the_search_tables_keep_keywords_as_text(tmp_path, write, read, rows):
    write(tmp_path / "table.tsv", rows)
    first_column = [row[0] for row in as_a_spreadsheet_reads(tmp_path / "table.tsv")[2:]]
    assert first_column == ["'=grál", *AWKWARD[1:4], "'-ing", "'+420", "'@home", "''=x", *AWKWARD[8:]]
    assert read(tmp_path / "table.tsv") == rows


def test_tables_of_format_1_have_no_quoting(tmp_path):
    def table(*opening, row):
        (tmp_path / "table.tsv").write_text("\n".join([*opening, *(row.format(text) for text in AWKWARD)]))
        return tmp_path / "table.tsv"

    header, hit = "\t".join(Hit._fields), "{0}\t{0}\t1.000\t2.000\t-0.5\t1"
    assert read_hits(table("# polyspot hits, format 1", header, row=hit)) == HITS
    assert read_judged(table(f"{header}\tright", row=f"{hit}\tfalse")) == [(each, False) for each in HITS]
    queries = table("# polyspot queries, format 1", "\t".join(Query._fields), row="{0}\t{0}\t1\t\t\t")
    assert read_queries(queries) == [Query(text, text, True) for text in AWKWARD]
    with pytest.raises(UserError, match="has format 3"):
        read_hits(table("# polyspot hits, format 3", header, row=hit))


def test_a_hit_table_that_a_spreadsheet_saved_again_is_the_same(tmp_path):
    write_hits(tmp_path / "hits.tsv", HITS)
    rows = [row + [""] * (7 - len(row)) for row in as_a_spreadsheet_reads(tmp_path / "hits.tsv")]
    with (tmp_path / "hits.tsv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(rows)
    assert read_hits(tmp_path) == HITS
