"""A candidate's evidence, bent into the shapes in which it adds up to log odds."""

from collections.abc import Mapping

import numpy as np

from local.kws.classifier.acoustic_rescoring import MAX_BOUNDARY_COST
from utils.arrays import Doubles

TYPICAL_PHONE_SECONDS = 0.075


def features(evidence: Mapping[str, Doubles]) -> dict[str, Doubles]:
    """The first index has weights of its own, and all share a set, so that more decodes need no more examples."""
    phones = evidence["phones"]
    pace = np.log(np.maximum(evidence["seconds"], 0.01) / phones / TYPICAL_PHONE_SECONDS)
    made = {
        "bias": np.ones_like(phones),
        "log_phones": np.log(phones),
        "shortness": 1 / phones,
        "chance": evidence["chance"] / phones,
        "is_phrase": 1.0 * (evidence["words"] > 1),
        "pace": pace,
        "odd_pace": pace**2,
    }
    views: dict[str, dict[str, Doubles]] = {}
    for key, values in evidence.items():
        if "." in key:
            views.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = values
    each = [_of_one_index(view, phones) for view in views.values()]
    made |= {f"first.{name}": values for name, values in each[0].items()}
    as_word = np.mean([np.sqrt(_exactly_as_word(view)) for view in views.values()], axis=0)
    made |= {"as_word": as_word, "log_as_word": np.log(as_word + 0.01)}
    # A word that the first decoder could have chosen has had its hearing already, so its evidence weighs otherwise.
    made |= {f"known.{name}": values * made["first.in_vocabulary"] for name, values in made.items()}
    return made | {f"mean.{name}": np.mean([view[name] for view in each], axis=0) for name in each[0]}


def as_if_unknown(evidence: Mapping[str, Doubles]) -> dict[str, Doubles]:
    """The same candidates, of words that no decoder has in its vocabulary."""
    unknown = {"word": 0.0, "word_cost": np.nan}
    return {
        name: np.full_like(values, unknown[kind]) if (kind := name.partition(".")[2]) in unknown else values
        for name, values in evidence.items()
    }


def _exactly_as_word(seen: Mapping[str, Doubles]) -> Doubles:
    """The chance that the decode has just these phones, with a word boundary on both sides."""
    return np.exp(np.minimum(seen["exact"], 0) - seen.get("start_boundary", 0) - seen.get("end_boundary", 0))


def _of_one_index(seen: Mapping[str, Doubles], phones: Doubles) -> dict[str, Doubles]:
    fuzzy, word = np.maximum(seen["fuzzy"], -30), np.clip(seen["word"], 1e-4, 0.99)
    made = {
        "fuzzy": fuzzy,
        "fuzzy_per_phone": fuzzy / phones,
        "exact": np.maximum(seen["exact"], -10),
        "in_vocabulary": 1.0 * ~np.isnan(seen["word_cost"]),
        "word_cost": np.nan_to_num(seen["word_cost"]),
        "word": word,
        "word_odds": np.log(word / (1 - word)),
    }
    if "gain" in seen:
        gain = np.clip(seen["gain"], -40, 30)
        start, end = (np.minimum(seen[name], MAX_BOUNDARY_COST) for name in ("start_boundary", "end_boundary"))
        made |= {"gain": gain, "gain_per_phone": gain / phones, "gain_above_zero": np.maximum(gain, 0)}
        made |= {"start": start, "end": end, "edges": start + end, "worse_edge": np.maximum(start, end)}
        made |= {
            name: np.exp(-seen[name]) for name in ("start_boundary", "end_boundary", "inner_boundary", "rival_doubt")
        }
        made |= {name: np.clip(seen[name], -10, 5) for name in ("fit", "worst_phone", "first_phone", "last_phone")}
        made["rival_cost"] = seen["rival_cost"]
    return made
