"""A work directory of version 0.1 has no record. Its stamps tell most of its settings, and its folders their stages."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from utils.results import STEP_ROW, append_rows
from utils.stamps import STAMPS, Recipe, Stamp, fingerprint_file
from utils.workdir.record import REMEMBERED, STAGES, Record, finished_stages
from utils.workdir.settings import Setting, is_same

# Each setting, the folder and step that got it, and the step's option.
OPTIONS = """
    langs data/multi/train pool langs
    speeds data/multi/train_sp perturb speeds
    telephone_share data/multi/train_sp perturb telephone-share
    band data/multi/train_sp features config
    keep_duplicates data/*/text/transcripts prepare_text keep-duplicates
    vocab_size data/*/lm_closed train_lm vocab-size
    graph_ngrams data/*/lm_closed train_lm graph-ngrams
    subwords data/*/segmenter_open_units train_segmenter method
    continuation_cost data/*/lang_open_units lang continuation-cost
    pooled_words data/multi/lm_pooled pool_lms words
    engine exp/chain/multi train engine
    network exp/chain/multi train network
    epochs exp/chain/multi train epochs
    seed exp/chain/multi train seed
    workers exp/chain/multi train workers
    use_gpu exp/chain/multi train use-gpu
    transfer_rate exp/chain/multi train learning-rate
    finetune_epochs exp/chain/finetuned_* train epochs
    ladder_network exp/chain/wide_xvector train network
    ladder_epochs exp/chain/wide_xvector train epochs
    beam exp/decode/multi/dev/multi/pooled decode beam
    lattice_beam exp/decode/multi/dev/multi/pooled decode lattice-beam
    max_active exp/decode/multi/dev/multi/pooled decode max-active
    beam exp/decode/*/test/multi/** decode beam
    lattice_beam exp/decode/*/test/multi/** decode lattice-beam
    max_active exp/decode/*/test/multi/** decode max-active
    neural_updates exp/lm/neural_* train_neural updates
    morfessor_words data/*/segmenter_morfessor train_segmenter max-words
    search_ngrams data/*/lm_phone unit_lm graph-ngrams
    search_beam exp/decode/*/dev/search decode beam
    search_lattice_beam exp/decode/*/dev/search decode lattice-beam
    search_max_active exp/decode/*/dev/search decode max-active
    morphs data/*/segmenter_classifier train_segmenter words
    keyword_letters exp/kws/*/dev/task prepare min-letters
    source_type exp/kws/*/dev/task prepare source-type
    listed_hits exp/std/*/dev/results search listed
    gmm_beam exp/std/*/gmm/word/test decode beam
    gmm_max_active exp/std/*/gmm/word/test decode max-active
    corpus data/fillets fillets corpus
    corpus data/mucs mucs corpus
    corpus data/ntcir ntcir table
    pack data/babel/* babel pack
    lang data/*/imported/train import_corpus lang
    train data/*/imported/train import_corpus source
"""
ENCODER_OPTIONS = """
    encoder pretrained/exp/encoder fit encoder
    encoder_layers pretrained/exp/encoder fit layers
    join_filter_banks pretrained/exp/encoder fit filter-banks
    encode_copies data/multi/train_sp/encoded encode each-copy
    encoder_network pretrained/exp/chain/multi train network
    encoder_epochs pretrained/exp/chain/multi train epochs
"""
# Those that a stamp tells only roughly. They fill in for a forgotten flag, and never make a stage stale.
ROUGH = {"ladder_network", "ladder_epochs", "transfer_rate", "recogniser", "subword_langs", "closed_units"}
# The first that matches `folder:step` counts.
STAGE_OF = {
    1: r"data/multi/(train|train_sp|dev|test):.*|data/[^/]+/(dev|test|blind):features",
    0: r"data/(fillets|mucs|ntcir|babel/.*):.*|data/[^/]+/(train|dev|test|train_and_dev|imported/.*|held_out/.*):.*",
    2: r"data/([^/]+/dict_closed|multi/phones|multi/lang):.*",
    3: r"data/[^/]+/(text/transcripts|(lm|lang|dict)_(closed|open|pooled)(_units)?):.*|.*:evaluate_lm",
    4: r"exp/(gmm/.*|chain/lats|score/[^/]+/gmm):.*",
    5: r"exp/speaker/[^/]+/multi/.*",
    6: r"exp/chain/(tree|multi):.*",
    7: r"exp/score/[^/]+/multi_[^/]+:evaluate",
    8: r"exp/(chain|score/[^/]+)/(finetuned|mono)_[^/]+:.*",
    9: r"exp/(lid/.*|score/multi/(best|oracle|mbr|calibrated)/.*)",
    10: r"exp/kws/[^/]+/[^/]+/(index/.*|frames:.*)",
    11: r"exp/kws/.*/score:.*",
    12: r"exp/std/.*/results:.*",
}
STAGE_OF_PRETRAINED_ROWS = {"asr": 9, "lid": 9, "kws": 11, "std": 12}


class _Stamps:
    def __init__(self, work: Path) -> None:
        self.work = work

    def recipes(self, folders: str, step: str) -> list[Recipe]:
        """Of finished and unfinished steps alike."""
        paths = (path for state in ("json", "started") for path in self.work.glob(f"{folders}/{STAMPS}/{step}.{state}"))
        return [stamp.recipe for path in sorted(paths) if (stamp := Stamp.load(path))]

    def option(self, folders: str, step: str, name: str) -> str | None:
        value = next((recipe.options.get(name) for recipe in self.recipes(folders, step)), None)
        return value and {"None": "", "True": "true", "False": "false"}.get(value, re.sub(r"^(\d+)\.0$", r"\1", value))

    def table(self, lines: str) -> Iterator[tuple[str, str | None]]:
        return ((name, self.option(*where)) for name, *where in map(str.split, lines.strip().splitlines()))

    def files(self, folders: str, step: str) -> list[Path]:
        """The user's own that the steps read, which have absolute paths."""
        return [Path(name) for recipe in self.recipes(folders, step) for name in recipe.inputs if name[0] == "/"]

    def rows(self, stage: int) -> str | None:
        path = self.work / STAGES / f"stage{stage:02d}.tsv"
        return path.read_text(encoding="utf-8") if path.exists() else None


def _mentions(text: str | None, word: str) -> str | None:
    return None if text is None else str(word in text).lower()


def _part(text: str | None, pattern: str) -> str | None:
    return found[1] if (found := re.search(pattern, text or "")) else None


def _corpus_settings(stamps: _Stamps, langs: list[str]) -> Iterator[tuple[str, str | None]]:
    table = stamps.option(f"data/{langs[0]}/test", "import_corpus", "source")
    yield "corpus", _part(table, rf"^(/.*)/{langs[0]}/test\.tsv$")
    packs = [recipe.options["corpus"] for recipe in stamps.recipes("data/babel/*", "babel")]
    yield "corpus", os.path.commonpath(packs) if packs else None
    yield "shared", _part(stamps.option("data/ml/test", "import_corpus", "source"), r"^(/.*)/corpora/ml-msc/")
    yield "test", table
    if "imported/dev" in (stamps.option("data/*/dev", "subset", "data") or ""):
        yield "dev", stamps.option("data/*/imported/dev", "import_corpus", "source")
    if "drawn" in (stamps.option("data/*/check", "check", "train") or ""):
        yield "train_minutes", stamps.option("data/*/drawn", "subset", "minutes")
    if stamps.option("data/*/size", "size", "transfer") == "true":
        yield "from", stamps.option("exp/source", "source_model", "model")
    if (link := stamps.work / f"conf/lang/{langs[0]}.toml").is_symlink():
        yield "lang_file", str(link.readlink())


def _file_settings(stamps: _Stamps, langs: list[str]) -> Iterator[tuple[str, str | None]]:
    def file_or_folder(files: list[Path]) -> str | None:
        return str(files[0] if len(langs) == len(files) == 1 else files[0].parent) if files else None

    yield "dictionaries", file_or_folder(stamps.files("data/*/dict_closed", "words"))
    yield "keywords", file_or_folder(stamps.files("exp/kws/*/test/task", "prepare"))
    if "recorded_queries" in str(stamps.recipes("data/*/queries", "queries")):
        yield "spoken_queries", _part(stamps.option("data/*/recorded_queries", "import_corpus", "source"), "(.*)/")
    if pooled := stamps.recipes("data/multi/lm_pooled", "pool_lms"):
        used = str(stamps.recipes("data/*/lm_open", "train_lm")) if "lm_open" in str(pooled) else ""
        yield "wordfreq", _mentions(used, "text/wordfreq")
        for name, kind in {"outside_text": "text", "wikipedia": "wikipedia", "word_counts": "counts"}.items():
            if f"text/{kind}" in used:
                yield name, file_or_folder(stamps.files(f"data/*/text/{kind}", "prepare_text"))


def _system_settings(stamps: _Stamps, langs: list[str]) -> Iterator[tuple[str, str | None]]:
    if (vectors := stamps.option("exp/chain/multi", "train", "speaker-vectors")) is not None:
        yield "vectors", (kind := _part(vectors, "speaker/([^/]+)") or "none")
        extractor = (f"exp/speaker/{kind}/multi/extractor", "train_extractor")
        yield "extractor", stamps.option(*extractor, "pretrained")
        yield "extractor_epochs", stamps.option(*extractor, "epochs")
        if stamps.option(*extractor, "data") == "data/multi/speakers":
            yield "speaker_corpus", stamps.option("data/multi/speakers", "import_corpus", "source")
    closed = {lang: stamps.option(f"exp/score/{lang}/best_closed", "choose", "candidates") for lang in langs}
    if stamps.recipes("data/multi/lang_pooled", "lang"):
        built = (lang for lang in langs if stamps.recipes(f"data/{lang}/lang_closed_units", "lang"))
        yield "subword_langs", " ".join(lang for lang in built if "_units" in (closed[lang] or "_units"))
    yield "finetune", _mentions(closed[langs[0]], "finetuned")
    if any(stamps.work.glob(f"exp/chain/finetuned_*/{STAMPS}/train.started")):
        yield "finetune", "true"
    if (chosen := stamps.option(f"exp/score/{langs[0]}/chosen", "choose", "candidates")) != closed[langs[0]]:
        yield "recogniser", _part(chosen, r"^\S+/(\w+)$")
    lattices = stamps.option(f"exp/lid/dev/{langs[0]}", "best_words", "lattices")
    yield from (("fusion", _mentions(lattices, "/fused/")), ("neural_lm", _mentions(lattices, "_neural")))
    yield "lid", _part(str(stamps.recipes("exp/score/multi/best/dev", "score_pooled")), r"by_(\w+)")
    if indexes := stamps.option("exp/kws/*/models/best_closed", "train", "indexes"):
        yield "closed_units", " ".join(re.findall(r"index/(?:closed_)?(phone|syllable|morfessor)", indexes))
    if stamps.rows(11) is not None and stamps.rows(13):
        yield "search", "true" if stamps.rows(11) else "false"
    if "\tmono_" in (stamps.rows(8) or ""):
        yield "tables", "true"
    elif stamps.rows(11):
        yield "search_tables", _mentions(stamps.rows(11), "\tonly_")
    if (stamps.work / STAGES / "stage_pretrained.tsv").exists():
        yield from stamps.table(ENCODER_OPTIONS)


def record_from_stamps(work: Path, recipe: str, settings: Mapping[str, Setting]) -> Record | None:
    if not finished_stages(work / STAGES):
        return None
    stamps = _Stamps(work)
    told = list(stamps.table(OPTIONS))
    imported = [path.parts[-4] for path in sorted(work.glob(f"data/*/test/{STAMPS}/import_corpus.json"))]
    if langs := (dict(told)["langs"] or "").split() or imported:
        told = [*_corpus_settings(stamps, langs), *told, *_file_settings(stamps, langs)]
        told += _system_settings(stamps, langs)
    values = {name: value for name, value in told if value is not None and name in settings}
    if band := _part(values.get("band"), r"/conf/features/(wide|narrow)\.toml$"):
        values["band"] = band
    # egs/new_language works these out again.
    for path in [*work.glob("data/*/size/settings"), *(work.glob("exp/source/settings") if "from" in values else ())]:
        for name, _, value in (line.partition(" ") for line in path.read_text(encoding="utf-8").splitlines()):
            if is_same(values.get(name, value), value):
                values.pop(name, None)
    if "lang" in values:
        values.pop("langs", None)
    title = (work / "RESULTS.md").read_text(encoding="utf-8") if (work / "RESULTS.md").exists() else None
    given = {name: value for name, value in values.items() if not is_same(value, settings[name].default)}
    exact = {n: v for n, v in values.items() if n not in ROUGH and not settings[n].help.startswith("PATH:")}
    return Record(_part(title, r"^# Results of ([^,\n]+)") or recipe, given, {}, exact)


def migrate(record: Record) -> None:
    """Note in each stage's file the stamps that its rows came from. Run this in the work directory."""
    stages = {stage: path for stage, path in finished_stages(STAGES).items() if path.stat().st_size}
    added: dict[int | None, list[list[str]]] = {}
    for path in (path for top in ("data", "exp") for path in sorted(Path(top).glob(f"**/{STAMPS}/*.json"))):
        name = f"{path.parent.parent}:{path.stem}"
        stage = next((stage for stage, pattern in STAGE_OF.items() if re.fullmatch(pattern, name)), None)
        added.setdefault(stage, []).append([STEP_ROW, str(path), fingerprint_file(path)])
    if (pretrained := STAGES / "stage_pretrained.tsv").exists():
        for row in (line.split("\t") for line in pretrained.read_text(encoding="utf-8").splitlines()):
            added.setdefault(STAGE_OF_PRETRAINED_ROWS.get(row[0]), []).append(row)
    for stage, path in stages.items():
        append_rows(path, added.get(stage, []))
        record.save(path.with_suffix(".json"))
    record.save(REMEMBERED)
    pretrained.unlink(missing_ok=True)
