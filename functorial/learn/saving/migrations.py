"""From each saved format to the next, on the plain data of ``model.json``."""

from collections.abc import Callable
from typing import Any

Data = dict[str, Any]


def migrated(model: Any, version: int) -> Any:
    """A model's description in the present format."""
    for step in MIGRATIONS[version - 1 :]:
        model = _on_objects(step, model)
    return model


def _on_objects(step: Callable[[Data], None], data: Any) -> Any:
    """Apply a step to every estimator, module and record, the innermost first."""
    if isinstance(data, list):
        return [_on_objects(step, item) for item in data]
    if not isinstance(data, dict):
        return data
    data = {key: _on_objects(step, value) for key, value in data.items()}
    if data.get("kind") in ("estimator", "module", "record"):
        step(data)
    return data


def _to_format_2(data: Data) -> None:
    if data["kind"] == "estimator" and data["state"]:
        _fitted_to_format_2(data["state"])
    if data["class"] == "TensorFunctor" and data["settings"]["ar"] is None:
        _matrices_to_format_2(data["settings"])
    if not data["custom"]:
        for name in _ignored_settings(data["class"], data["settings"]):
            del data["settings"][name]
    if data["class"] == "CircuitFunctor" and data["settings"]["ar"] is None:
        ansatz = data["settings"]["ansatz"]
        if not isinstance(ansatz, str) and ansatz["name"] != "ghz":  # a user's own
            data["settings"]["start"] = "vectors"


def _matrices_to_format_2(settings: Data) -> None:
    """They had no gates. A rank that the form ignored still widened the words' vectors, as a type
    of that dimension does."""
    settings["leak"] = 0.0
    if settings["form"] in ("spider", "dense") and settings["rank"] is not None:
        settings["ob"]["keys"].append("unused")
        settings["ob"]["values"].append(settings.pop("rank"))


def _ignored_settings(name: str, settings: Data) -> tuple[str, ...]:
    """Those that had no effect in format 1, and are now refused."""
    if name == "TensorFunctor" and settings["ar"] is not None:
        return "form", "rank", "max_dense", "vectors"
    if name == "CircuitFunctor" and settings["ar"] is not None:
        return ("vectors",)
    if name == "Transformer" and (settings["attention"] == "dot" or not settings["layers"]):
        return "attention", "measured", "score", "circuit"
    return ()


def _fitted_to_format_2(state: Data) -> None:
    """A row has several texts, a classifier a `Calibration`, and a regressor bounds."""
    state["columns_"], state["language_"] = 1, None
    if "offset_" in state:
        state["bounds_"] = None
    if "classes_" in state:
        classes = state.pop("classes_")
        weights = [1 / state.pop("temperature_"), state.pop("bayes_weight_"), 0.0, 0.0]
        sources = {"log_shares": 0.0, "bayes": state.pop("bayes_"), "probe": None}
        state["labels_"] = _record("OneLabel", classes=classes)
        state["calibration_"] = _record("Calibration", weights=weights, **sources)


def _record(name: str, **settings: object) -> Data:
    return {"kind": "record", "class": name, "custom": False, "settings": settings, "state": {}}


MIGRATIONS = [_to_format_2]
VERSION = len(MIGRATIONS) + 1
