"""The classifier's features, columns from a candidate's raw scores. Their names are the keys of detector.json."""

from collections.abc import Mapping

import numpy as np

from local.kws.classifier.acoustic_rescoring import MAX_BOUNDARY_COST
from utils.arrays import Doubles

TYPICAL_PHONE_SECONDS = 0.075


def features(scores: Mapping[str, Doubles]) -> dict[str, Doubles]:
    """The first index has weights of its own, and all share a set, so that more decodes need no more examples."""
    phones = scores["phones"]
    log_duration = np.log(np.maximum(scores["seconds"], 0.01) / phones / TYPICAL_PHONE_SECONDS)
    columns = {
        "bias": np.ones_like(phones),
        "log_phones": np.log(phones),
        "shortness": 1 / phones,
        "chance": scores["chance"] / phones,
        "is_phrase": 1.0 * (scores["words"] > 1),
        "pace": log_duration,
        "odd_pace": log_duration**2,
    }
    by_index: dict[str, dict[str, Doubles]] = {}
    for key, values in scores.items():
        if "." in key:
            by_index.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = values
    each = [_of_one_index(own, phones) for own in by_index.values()]
    columns |= {f"first.{name}": values for name, values in each[0].items()}
    as_word = np.mean([np.sqrt(_exactly_as_word(own)) for own in by_index.values()], axis=0)
    columns |= {"as_word": as_word, "log_as_word": np.log(as_word + 0.01)}
    # The word decode has already judged a word of its vocabulary, so such keywords get weights of their own.
    columns |= {f"known.{name}": values * columns["first.in_vocabulary"] for name, values in columns.items()}
    return columns | {f"mean.{name}": np.mean([own[name] for own in each], axis=0) for name in each[0]}


def as_if_unknown(scores: Mapping[str, Doubles]) -> dict[str, Doubles]:
    """The same candidates, of words that no decoder has in its vocabulary."""
    unknown = {"word": 0.0, "word_cost": np.nan}
    return {
        name: np.full_like(values, unknown[kind]) if (kind := name.partition(".")[2]) in unknown else values
        for name, values in scores.items()
    }


def _exactly_as_word(scores: Mapping[str, Doubles]) -> Doubles:
    """The posterior that the decode has just these phones, with a word boundary on both sides."""
    return np.exp(np.minimum(scores["exact"], 0) - scores.get("start_boundary", 0) - scores.get("end_boundary", 0))


def _of_one_index(scores: Mapping[str, Doubles], phones: Doubles) -> dict[str, Doubles]:
    fuzzy, word = np.maximum(scores["fuzzy"], -30), np.clip(scores["word"], 1e-4, 0.99)
    columns = {
        "fuzzy": fuzzy,
        "fuzzy_per_phone": fuzzy / phones,
        "exact": np.maximum(scores["exact"], -10),
        "in_vocabulary": 1.0 * ~np.isnan(scores["word_cost"]),
        "word_cost": np.nan_to_num(scores["word_cost"]),
        "word": word,
        "word_odds": np.log(word / (1 - word)),
    }
    if "gain" in scores:
        gain = np.clip(scores["gain"], -40, 30)
        start, end = (np.minimum(scores[name], MAX_BOUNDARY_COST) for name in ("start_boundary", "end_boundary"))
        columns |= {"gain": gain, "gain_per_phone": gain / phones, "gain_above_zero": np.maximum(gain, 0)}
        columns |= {"start": start, "end": end, "edges": start + end, "worse_edge": np.maximum(start, end)}
        columns |= {
            name: np.exp(-scores[name]) for name in ("start_boundary", "end_boundary", "inner_boundary", "rival_doubt")
        }
        columns |= {name: np.clip(scores[name], -10, 5) for name in ("fit", "worst_phone", "first_phone", "last_phone")}
        columns["rival_cost"] = scores["rival_cost"]
    return columns
