import pytest

from local.subwords.lexicon.inventory import Inventory
from local.subwords.lexicon.morph_pronunciations import can_pronounce
from local.subwords.lm import unit_lm
from local.subwords.train import train_segmenter
from local.subwords.units import units
from steps.lexicon.words import words as word_inventory
from steps.lm.ngram.folder import LanguageModel
from steps.lm.sources.folder import write_sentences, write_word_list
from utils.datadir import read_table
from utils.errors import UserError
from utils.words import to_words


@pytest.fixture(scope="module")
def dictionary(gold, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dictionary")
    (folder / "words").write_text("\n".join(map("".join, gold[0])))
    word_inventory(folder / "words", folder / "dict", lang="cs")
    return folder / "dict"


def build(folder, method, gold_file, dictionary, **options):
    train_segmenter(gold_file, folder / "segmenter", method=method, lang="cs", dictionary=dictionary, size=40)
    units(folder / "segmenter", dictionary, folder / "units", **options)
    return Inventory(folder / "units")


@pytest.mark.parametrize("method", ["random", "morfessor", "sentencepiece", "ranker"])
def test_spelt_units_write_any_word_of_their_letters(method, gold, gold_file, dictionary, tmp_path):
    inventory = build(tmp_path, method, gold_file, dictionary)
    assert all(phones for variants in inventory.lexicon.values() for phones in variants)
    for word in ["".join(gold[0][0]), *map("".join, gold[1][:30]), "kolo", "slavík"]:
        options = inventory.segmentations(word, 3)
        assert 1 <= len(options) == len(set(options)) <= 3
        for option in options:
            assert to_words([*option, "next"]) == [word, "next"]
            assert set(option) <= inventory.lexicon.keys()
    assert inventory.segmentations("кот") == []
    table = read_table(tmp_path / "units/word2units.txt")
    said = [can_pronounce(tuple(table[word].split()), inventory.phones(word)[0], inventory.lexicon) for word in table]
    assert len(table) == len(gold[0])
    assert sum(said) > 0.9 * len(table)


@pytest.mark.parametrize("method", ["phone", "syllable"])
def test_sounded_units_give_exactly_the_words_phones(method, gold, gold_file, dictionary, tmp_path):
    inventory = build(tmp_path, method, gold_file, dictionary)
    for word in ["".join(gold[0][0]), *map("".join, gold[1][:30]), "kolo"]:
        options = inventory.segmentations(word)
        assert options
        for option in options:
            assert sum((inventory.lexicon[unit][0] for unit in option), ()) in inventory.phones(word)
            assert [unit.endswith("+") for unit in option] == [True] * (len(option) - 1) + [False]
    assert (
        inventory.segmentations("nosový")[0]
        == {"phone": ("n+", "o+", "s+", "o+", "v+", "iː"), "syllable": ("n.o+", "s.o+", "v.iː")}[method]
    )


def test_a_morph_sounds_as_it_does_in_its_words(gold_file, dictionary, tmp_path):
    lexicon = build(tmp_path, "ranker", gold_file, dictionary).lexicon
    assert lexicon["zub"][0] == ("z", "u", "p")
    assert lexicon["zub+"][0] == ("z", "u", "b")


def test_mixed_inventory_and_its_lm(gold, gold_file, dictionary, tmp_path):
    words = ["".join(morphs) for morphs in gold[0]]
    whole = next(morphs for morphs in gold[0] if len(morphs) == 3)
    (tmp_path / "whole").write_text("".join(whole))
    inventory = build(tmp_path, "ranker", gold_file, dictionary, whole_words=tmp_path / "whole")
    assert inventory.split("".join(whole)) == (f"{whole[0]}+", f"{whole[1]}+", whole[2])
    assert inventory.split("em") == ("em",)

    write_sentences(
        tmp_path / "text", "transcripts", (" ".join(words[start : start + 5]) for start in range(0, 300, 5))
    )
    write_word_list(tmp_path / "list", dict.fromkeys([*words[300:], "kolo"], 2))
    (tmp_path / "dev").write_text(f"u1 {''.join(gold[1][0])} {words[0]} кот\n")
    unit_lm(tmp_path / "units", [tmp_path / "text", tmp_path / "list"], tmp_path / "lm", dev=tmp_path / "dev")
    unit_lm(tmp_path / "units", [tmp_path / "text"], tmp_path / "closed")
    for name in ("lm", "closed"):
        counts = read_table(tmp_path / name / "vocab.txt")
        assert counts.keys() - {"<unk>", "<noise>"} == inventory.lexicon.keys()
        assert min(int(counts["".join(whole)]), int(counts[f"{whole[0]}+"])) > 1
    assert len(LanguageModel.load(tmp_path / "lm").weights) == 4


def test_words_do_not_mix_with_sounded_units(gold_file, dictionary, tmp_path):
    with pytest.raises(UserError, match="mixes words with morphs"):
        build(tmp_path, "phone", gold_file, dictionary, whole_words=gold_file)
