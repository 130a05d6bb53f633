from local.report.results import results
from utils.files import write_lines
from utils.results import read_results


def test_the_page_is_made_from_the_stages_rows(tmp_path):
    rows = [
        "asr finetuned_open hi test all wer 20",
        "asr finetuned_closed or test all wer 31",
        "asr <b>|x hi test all wer 25",
        "asr <b>|x hi test all wer_low 23",
        "asr <b>|x hi test all wer_high 27.04",
        "time stage08 all all all seconds 2",
        "time stage08 all all all seconds 3",
    ]
    write_lines(tmp_path / "stages/stage08.tsv", (row.replace(" ", "\t") for row in rows))
    results(tmp_path / "stages", tmp_path, title="a test")
    assert (tmp_path / "results.tsv").read_text().startswith("task\tsystem\tlanguage\tset\tsubset\tmetric\tvalue\n")
    assert [(row.system, row.value) for row in read_results(tmp_path / "results.tsv") if row.task == "time"] == [
        ("stage08", 5),
        ("total", 5),
    ]
    page = (tmp_path / "RESULTS.md").read_text()
    assert "| fine-tuned, own LM, true language | 20.0 (17.3) | 31.0 (27.8) | 25.5 (16.6) |" in page
    assert "| monolingual, own LM, true language | not run (19.2) |" in page
    assert r"| \<b\>\|x | 25.0 (23.0 to 27.0) |  |" in page
